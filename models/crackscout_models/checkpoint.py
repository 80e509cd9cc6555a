"""The weights that the next round starts from. Safetensors, so that loading one runs no code."""

from safetensors import SafetensorError
from safetensors.torch import load, save

from crackscout_edge.inference.manifest import Design
from crackscout_edge.system.errors import BadContentError
from crackscout_models.network import Network


def dump_checkpoint(network: Network) -> bytes:
    """Serialises a network. Convolution weights go as halves, which loses far less than quantising does."""
    weights = network.state_dict().items()
    return save({name: (tensor.half() if tensor.ndim > 1 else tensor).contiguous() for name, tensor in weights})


def load_checkpoint(content: bytes, design: Design) -> Network:
    network = Network(design.classes, deep=design.deep)
    try:
        weights = load(content)
        network.trunk.match_widths(weights)
        network.load_state_dict(weights)
    except (SafetensorError, RuntimeError, LookupError) as error:
        raise BadContentError(f"the training checkpoint of the {design.family} model is damaged") from error
    return network.eval()
