"""The processes that torchrun starts for one training. Without it there is one, with nothing to share."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import torch
from torch import distributed, nn

Value = TypeVar("Value")


@contextmanager
def joined() -> Iterator[None]:
    """Joins the other processes. Call it only under torchrun."""
    distributed.init_process_group("cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo")
    try:
        yield
    finally:
        distributed.destroy_process_group()


def count() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def number() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def own_device(kind: str) -> torch.device:
    """Returns this process's device. Each process of a host takes a GPU of its own."""
    return torch.device(kind, int(os.environ.get("LOCAL_RANK", 0))) if kind == "cuda" else torch.device(kind)


def from_first(value: Value) -> Value:
    """Returns the first process's `value`, since only it can reach the workspace."""
    values = [value]
    if count() > 1:
        distributed.broadcast_object_list(values, device=torch.device("cpu"))
    return values[0]


def sum_gradients(parameters: Sequence[nn.Parameter]) -> None:
    if count() > 1:
        gradients = [parameter.grad for parameter in parameters if parameter.grad is not None]
        flat = torch.cat([gradient.flatten() for gradient in gradients])  # one message, not hundreds
        distributed.all_reduce(flat)
        for gradient, total in zip(gradients, flat.split([gradient.numel() for gradient in gradients]), strict=True):
            gradient.copy_(total.view(gradient.shape))
