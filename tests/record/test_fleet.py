import pytest

from tests.record.fleet import Fleet, Stage
from tests.remembering import remembered_keypoints_and_bundles


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    with remembered_keypoints_and_bundles():
        yield Stage(tmp_path_factory.mktemp("walls"))


@pytest.mark.parametrize("seed", [0, 1])
def test_ordinary_work_in_any_order_keeps_the_record_true(stage, tmp_path, seed):
    done = Fleet(stage, tmp_path, seed).run(120)
    assert min(done[name] for name in ("findings seen to be spared", "statements seen to show", "recomputations")) > 0
