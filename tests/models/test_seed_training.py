import copy

import numpy as np
import pytest
import torch

from crackscout_edge.inference.runtime import open_session
from crackscout_models import graphs, quantise, seeds
from crackscout_models.checkpoint import dump_checkpoint, load_checkpoint
from crackscout_models.network import BOTTLENECKS, Network, normalise
from crackscout_models.recipes.bridge_data import CLASSES, scene_with
from crackscout_models.synthetic import joints
from crackscout_models.training.drawn import drawn_cracks, drawn_surface
from crackscout_models.training.echoing import reoriented
from crackscout_models.training.muon import orthogonalised
from crackscout_models.training.pruning import prune
from crackscout_models.training.pyramid import pyramid
from crackscout_models.training.samples import UNKNOWN, drawn_sample
from crackscout_models.training.sites import drawn_site, furnish
from crackscout_models.training.teacher import crack_probability, hard_negatives, mean_of_views, pseudo_label


@pytest.fixture(scope="module")
def teacher(seed):
    return load_checkpoint(seeds.checkpoint_path("bridge").read_bytes(), seed.manifest.design)


@pytest.fixture(scope="module")
def images():
    rng = np.random.default_rng(0)
    return [drawn_cracks()(rng, 128).image for _ in range(16)]


def test_pruning_repeated_channels_changes_nothing_and_the_checkpoint_loads(teacher, images, seed):
    doubled = copy.deepcopy(teacher)
    for bottleneck in BOTTLENECKS:
        doubled.trunk.keep_channels(bottleneck, torch.arange(bottleneck.slim_width).repeat(2))
        doubled.trunk.get_parameter(f"{bottleneck.consumer}.weight").data /= 2
    full_size = Network(CLASSES, deep=False)
    full_size.load_state_dict(doubled.state_dict())
    assert load_checkpoint(dump_checkpoint(full_size), seed.manifest.design).trunk.stem.weight.shape[0] == 32

    prune(full_size, images)
    slim = load_checkpoint(dump_checkpoint(full_size), seed.manifest.design)
    assert slim.trunk.stem.weight.shape[0] == 16
    assert np.abs(crack_probability(slim, images) - crack_probability(teacher, images)).max() < 0.05


def test_the_int8_graph_follows_the_float_network_on_a_tile_that_is_not_square(teacher, images):
    graph, fine_scale = quantise.int8_tile(graphs.export_tile(teacher), images, None)
    tile = np.hstack(images[:2])
    pixels = np.dstack([tile, tile[..., :1]])[None]
    fine = open_session(graph.SerializeToString()).run(None, {"pixels": pixels})[0] * fine_scale
    with torch.no_grad():
        expected = teacher.trunk(normalise(torch.from_numpy(tile[None])))[0].permute(0, 2, 3, 1).numpy()
    assert np.corrcoef(fine.ravel(), expected.ravel())[0, 1] > 0.97


def test_views_are_turned_back_before_they_are_averaged(teacher, images):
    tile = np.hstack(images[:3])
    assert np.corrcoef(mean_of_views(teacher, tile).ravel(), crack_probability(teacher, [tile]).ravel())[0, 1] > 0.8


def test_a_pseudo_label_is_silent_where_the_teacher_doubts_or_the_box_disagrees():
    probability, allowed = np.zeros((100, 100)), np.ones((100, 100), bool)
    probability[10, :50], probability[10, 50:], probability[40], probability[70] = 0.9, 0.5, 0.5, 0.9
    allowed[60:] = False
    assert pseudo_label(probability, allowed)[[10, 25, 40, 70], 80].tolist() == [1, 0, UNKNOWN, UNKNOWN]


def test_only_false_alarms_are_mined(teacher, images):
    alarming = max(images, key=lambda image: crack_probability(teacher, [image]).sum())

    def negatives(rng, side):
        return drawn_sample(alarming if rng.random() < 0.3 else np.full_like(alarming, 128), np.zeros((side, side)))

    rng = np.random.default_rng(0)
    mined = hard_negatives(teacher, negatives, rng, 128, tries=16)
    samples = [mined(rng, 128) for _ in range(20)]
    assert all(np.ptp(sample.image[..., 1]) > 25 and not sample.segments.any() for sample in samples)


@pytest.mark.parametrize("cracked", [False, True])
def test_look_alikes_are_never_labelled_as_cracks(cracked):
    rng, source = np.random.default_rng(0), drawn_site(drawn_surface, drawn_surface, cracked=cracked)
    share = np.mean([(source(rng, 96).segments == 1).any() for _ in range(200)])
    assert share > 0.9 if cracked else share == 0


def test_a_hidden_crack_is_unknown():
    rng, segments = np.random.default_rng(0), np.zeros((128, 128), np.uint8)
    segments[:64] = 1
    furnish(rng, drawn_surface(rng, 128), segments, plenty=100)
    assert (segments[:64] == UNKNOWN).any()
    assert not segments[64:].any()


def test_a_stepped_crack_follows_the_mortar():
    on_path, everywhere = [], []
    for number in range(30):
        wall = np.full((256, 256, 3), 128, np.float32)
        [(path, _)] = joints.brickwork(np.random.default_rng(number), wall)
        xs, ys = path[((path >= 0) & (path < 256)).all(axis=1)].astype(int).T
        redness = wall[..., 0] / wall[..., 1]
        on_path.append(np.median(redness[ys, xs]))
        everywhere.append(np.median(redness))
    assert np.median(on_path) < 1.15 < 1.3 < np.median(everywhere)


def test_each_scale_is_taught_the_widths_that_are_its_own():
    segments = np.zeros((1024, 1024), np.uint8)
    segments[100:105], segments[300:330], segments[600:720] = 1, 1, 1
    levels = pyramid(scene_with(np.zeros((1024, 1024, 3), np.uint8), segments), 2)
    taught = [level.segments[np.array([102, 315, 660, 900]) // 4**step, 5] for step, level in enumerate(levels)]
    assert np.array(taught).tolist() == [[1, 1, UNKNOWN, 0], [UNKNOWN, 1, 1, 0], [UNKNOWN, UNKNOWN, 1, 0]]


@pytest.mark.parametrize("seed", range(8))
def test_an_echo_keeps_its_boxes_on_its_masks(seed):
    mask = np.zeros((32, 32), np.uint8)
    mask[2:5, 7:25] = 1
    echo = reoriented(np.random.default_rng(seed), drawn_sample(np.dstack(3 * [mask]), mask))
    assert echo.xyxy.tolist() == drawn_sample(echo.image, echo.image[..., 0]).xyxy.tolist()
    assert (echo.segments == echo.image[..., 0]).all()


@pytest.mark.parametrize("shape", [(8, 40), (40, 8)])
def test_muon_steps_equally_far_in_every_direction(shape):
    gradient = torch.randn(shape, generator=torch.Generator().manual_seed(0)) * torch.logspace(0, 1, shape[1])
    assert torch.linalg.svdvals(orthogonalised(gradient)).tolist() == pytest.approx(8 * [1], abs=0.35)
