"""A part of a report that is made elsewhere, such as a road's sections."""

from collections.abc import Callable
from typing import NamedTuple

Embed = Callable[[bytes, str], str]  # takes a picture and its kind, "png" or "jpeg", and returns its address


class Chapter(NamedTuple):
    blocks: Callable[[Embed, bool], list[str]]  # HTML, for paper or not; a block is kept on one page if it can be
    data: object  # what it says, for JSON
