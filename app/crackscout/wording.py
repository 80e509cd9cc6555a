"""Numbers as people say them."""

from collections.abc import Mapping

_ITEM_NAMES = {"card": "card", "revision": "label or verdict", "original": "original"}


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun.replace(' or ', 's or ')}s"


def describe_items(by_kind: Mapping[str, int]) -> str:
    return ", ".join(count(by_kind[kind], noun) for kind, noun in _ITEM_NAMES.items() if by_kind.get(kind)) or "nothing"


def duration(seconds: float) -> str:
    if seconds < 90:
        return count(round(seconds), "second")
    return count(round(seconds / 60), "minute") if seconds < 5400 else f"{seconds / 3600:.1f} hours"
