"""What the README and the manual say of the simulated pier."""

import numpy as np
import pytest

import crackscout
from crackscout_models.synthetic.pier import MM_PER_PX, WIDTH
from crackscout_models.synthetic.pier_damage import CRACKS, draw_pier


def test_the_second_visit_differs_only_where_one_crack_has_grown_and_one_is_new():
    first, second = draw_pier(1), draw_pier(1, is_second_visit=True)
    changed = (first.picture != second.picture).any(axis=2)
    changing = [crack for crack in CRACKS if crack.share_at_first < 1]
    assert sorted(crack.share_at_first > 0 for crack in changing) == [False, True]
    for crack in changing:
        (left, top), (right, bottom) = np.sort([crack.start, crack.end], axis=0) + np.array([[-150], [150]])
        window = slice(top, bottom), slice(left, right)
        assert second.cracks[window].sum() > first.cracks[window].sum() + 1000
        changed[window] = False
    assert not changed.any()


def test_the_seed_lists_each_open_crack_and_the_spall_at_true_scale_on_one_map(workspace, tmp_path):
    report = crackscout.scan_simulated_flight(workspace, tmp_path / "card")
    assert (report.scored, list(report.retake.values())) == (22, [("blurred",)])
    rows = crackscout.list_findings(workspace)
    drawn = sorted(crack.width_mm for crack in CRACKS if crack.share_at_first and not crack.is_sealed)
    assert sorted(row["max_width"] for row in rows if row["class"] == "crack") == pytest.approx(drawn, abs=0.35)
    assert [row["class"] for row in rows if row["class"] != "crack"] == ["spall", "exposed rebar"]
    [surface] = crackscout.list_surfaces(workspace, crackscout.latest_inspection_id(workspace))
    assert surface.size[0] == pytest.approx(WIDTH * MM_PER_PX, rel=0.05)


def test_practice_cards_are_not_written_among_other_files(tmp_path):
    (tmp_path / "DJI_0001.JPG").touch()
    for folder in (tmp_path, tmp_path / "DJI_0001.JPG"):
        with pytest.raises(crackscout.CrackscoutError, match="not an empty folder"):
            crackscout.write_practice_cards(folder)
    assert [path.name for path in tmp_path.iterdir()] == ["DJI_0001.JPG"]
