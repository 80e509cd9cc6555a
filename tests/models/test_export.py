import numpy as np
import onnx
import pytest
import torch

from crackscout_edge.inference.bundle import Bundle
from crackscout_edge.inference.model import Model
from crackscout_edge.inference.runtime import open_session
from crackscout_edge.ingest.pixels import decode
from crackscout_models import seeds
from crackscout_models.checkpoint import load_checkpoint
from crackscout_models.network import normalise
from tests.bundles import redesigned


@pytest.fixture(scope="module")
def network(seed):
    return load_checkpoint(seeds.checkpoint_path("bridge").read_bytes(), seed.manifest.design)


@pytest.fixture(scope="module")
def image(flight):
    return decode(max(flight, key=lambda frame: frame.mask.sum()).path.read_bytes())


@pytest.mark.parametrize("family", seeds.FAMILIES)
def test_seeds_are_small_fully_fused_and_load_on_jetpack(family):
    assert seeds.bundle_path(family).stat().st_size + seeds.checkpoint_path(family).stat().st_size < 10e6
    graphs = {
        name: onnx.load_from_string(graph)
        for name, graph in Bundle.parse(seeds.bundle_path(family).read_bytes()).graphs.items()
    }
    int8, full = ([node.op_type for node in graphs[f"tile.{kind}.onnx"].graph.node] for kind in ("int8", "float"))
    assert ("Conv" in int8, int8.count("QLinearConv")) == (False, full.count("Conv"))
    for graph in graphs.values():
        assert (graph.ir_version, next(entry.version for entry in graph.opset_import if not entry.domain)) == (9, 17)
        assert not any(node.op_type == "Dropout" or "Random" in node.op_type for node in graph.graph.node)


def test_the_fast_path_gives_what_twenty_plain_passes_give(seed, network, image):
    with torch.no_grad():
        passes = [
            network.segment(network.trunk(normalise(torch.from_numpy(image[None])))[0] * mask[:, None, None]).sigmoid()
            for mask in torch.from_numpy(seed.arrays.cell_dropout[:20])
        ]
    plain = torch.stack(passes).mean(dim=0)[0, 0].numpy()
    cells = Model(redesigned(seed, coarse_scales=0), precision="float").map_frame(image).cells
    [fast] = cells.to_dense()
    assert torch.stack(passes).std(dim=0).max() > 0.05
    assert 0 < np.mean(fast > 0) < 0.3
    assert np.abs(fast - plain)[fast > 0].max() < 0.02  # the checkpoint holds half-precision weights
    assert plain[fast == 0].max() < 0.05


def test_the_region_graph_gives_what_twenty_plain_passes_give(seed, network):
    rng, masks = np.random.default_rng(0), seed.arrays.region_dropout[:20, None]
    given = {"context": rng.random((1, 64, 12, 12)), "prior": rng.normal(size=(2, 1)), "shape": rng.normal(size=(2, 5))}
    given = {name: value.astype(np.float32) for name, value in given.items()}
    xyxy = np.array([[10, 20, 150, 90], [60, 5, 80, 180]], np.float32)
    probability, refined, *_ = open_session(seed.graphs["region.onnx"]).run(
        None, given | {"xyxy": xyxy, "dropout": masks}
    )
    context, prior, shape = map(torch.from_numpy, given.values())
    with torch.no_grad():
        rois = torch.from_numpy(np.insert(xyxy, 0, 0, axis=1))
        plain = [network.region(context, rois, prior, shape, torch.from_numpy(mask[None])) for mask in masks]
    assert probability == pytest.approx(torch.cat([item.logits.softmax(-1) for item in plain]).numpy(), abs=5e-3)
    assert refined == pytest.approx(torch.cat([item.xyxy for item in plain]).numpy(), abs=0.1)
