import io
import zipfile

import numpy as np
import onnxruntime
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pycocotools import mask as rle

from crackscout_edge.geometry.masks import Mask
from crackscout_edge.inference import runtime
from crackscout_edge.inference.bundle import Bundle
from crackscout_edge.inference.model import Model
from crackscout_edge.inference.tiles import aligned, plan_tiles
from crackscout_edge.ingest.pixels import decode
from crackscout_edge.system.errors import BadContentError
from crackscout_edge.system.settings import InferenceSettings
from crackscout_models.metrics import overlap_counts
from tests import drawing
from tests.bundles import redesigned


@pytest.fixture(scope="module")
def long_crack():
    rng = np.random.default_rng(0)
    wall = drawing.plain_surface(rng, 501, 1103)
    drawing.engrave(wall, drawing.wavy_line(rng, (550, 250), 1000, 0.25, waviness=1.6), 2.5, 0.7)
    return decode(drawing.expose(rng, wall))


@given(st.integers(1, 3000), st.integers(1, 3000))
def test_tile_cores_cover_the_frame_exactly_once(width, height):
    covered = np.zeros((aligned(height) // 16, aligned(width) // 16), int)
    for tile in plan_tiles(width, height, 512, 32):
        covered[tile.rows.core_in_frame(16), tile.columns.core_in_frame(16)] += 1
    assert (covered == 1).all()


def test_a_crack_across_tile_borders_is_one_detection_without_a_seam(seed, long_crack):
    tiled, whole = (Model(redesigned(seed, tile_px=tile_px)).predict(long_crack) for tile_px in (256, 2048))
    assert len(tiled.detections) == len(whole.detections) == 1
    assert tiled.detections[0].mask.width > 900
    classes = seed.manifest.design.classes
    assert overlap_counts(tiled.segments(classes), whole.segments(classes)).iou > 0.95


def test_the_result_does_not_depend_on_the_thread_count(seed, long_crack):
    one, five = (
        Model(redesigned(seed, tile_px=256), InferenceSettings(threads=count)).predict(long_crack) for count in (1, 5)
    )
    assert (one.detections, one.rejected, one.uncertainty) == (five.detections, five.rejected, five.uncertainty)
    assert (one.embedding == five.embedding).all()


@pytest.mark.parametrize("shape", [(1, 1), (3, 700), (33, 31)])
def test_any_frame_size_runs(model, shape):
    prediction = model.predict(np.full((*shape, 3), 140, np.uint8))
    assert (prediction.height, prediction.width, prediction.detections) == (*shape, ())


def test_a_provider_that_is_listed_but_does_not_work_is_passed_over(seed, monkeypatch, caplog):
    if runtime.CUDA in onnxruntime.get_available_providers():
        pytest.skip("this machine has CUDA")
    real = onnxruntime.get_available_providers()
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [runtime.CUDA, *real])
    with pytest.warns(UserWarning, match="not in available provider"):
        assert Model(seed).runs_on == "CPU int8"
    assert "CUDAExecutionProvider is installed but does not work" in caplog.text


def test_a_bundle_with_an_altered_graph_is_refused(seed):
    altered = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(seed.content)) as old, zipfile.ZipFile(altered, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name) + b"x" * (name == "region.onnx"))
    with pytest.raises(BadContentError, match=r"region\.onnx does not match"):
        Bundle.parse(altered.getvalue())
    with pytest.raises(BadContentError, match="damaged"):
        Bundle.parse(seed.content[:-100])


@given(arrays(bool, st.tuples(st.integers(1, 40), st.integers(1, 90))).filter(np.any))
def test_masks_agree_with_pycocotools(pixels):
    mask = Mask.from_pixels(pixels, 7, 9)
    assert mask == Mask.from_points(*(np.argwhere(pixels)[:, ::-1] + [7, 9]).T)
    assert (mask.pixels() == rle.decode({"size": [mask.height, mask.width], "counts": mask.counts})).all()
    assert sorted(mask.points().tolist()) == sorted((np.argwhere(pixels)[:, ::-1] + [7, 9]).tolist())
    assert mask.lies_within(100, 50)
    assert not mask.model_copy(update={"width": mask.width + 1}).lies_within(200, 50)
