"""The bundles that ship with crackscout, and the checkpoints that fine-tuning starts from."""

from pathlib import Path

FAMILIES = ("bridge", "road")


def bundle_path(family: str) -> Path:
    return Path(__file__).with_name(f"{family}.bundle")


def checkpoint_path(family: str) -> Path:
    return Path(__file__).with_name(f"{family}.safetensors")
