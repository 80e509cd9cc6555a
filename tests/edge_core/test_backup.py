import pytest

import crackscout
from crackscout_edge.system.errors import BadContentError
from crackscout_edge.workspace.frames import copy_path
from tests.labelling import Office


def test_lost_and_damaged_files_are_named_and_do_not_cost_the_rest_its_backup(tmp_path):
    office = Office(tmp_path, dict.fromkeys(["lost.jpg", "damaged.jpg", "sound.jpg"]))
    ids = office.ids()
    copy_path(office.workspace, ids["lost.jpg"]).unlink()
    copy_path(office.workspace, ids["damaged.jpg"]).write_bytes(b"worn out")
    with pytest.raises(BadContentError, match=r"lost or damaged files \(2\), such as frames/"):
        crackscout.back_up(office.workspace, tmp_path / "all.zip")
    restored = crackscout.restore(tmp_path / "all.zip", tmp_path / "restored")
    assert crackscout.status(restored)["frames"] == 3
    assert [path.name for path in restored.root.glob("frames/*/*")] == [ids["sound.jpg"]]
