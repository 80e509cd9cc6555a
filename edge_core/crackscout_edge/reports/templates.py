"""The HTML macros that reports are written with. They escape whatever text they are given."""

from collections.abc import Sequence
from typing import Any, TypeVar

import jinja2

_Row = TypeVar("_Row")
PAGE_POINTS = 500  # the width of a page's text
SCREEN_PX_PER_POINT = 1.9
_ROWS_TO_A_BLOCK = 22
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__, ""), autoescape=True, undefined=jinja2.StrictUndefined
)
_TEMPLATES.filters["amount"] = lambda value: "-" if value is None else f"{round(value, 2):,.10g}"


def load_macros(name: str, **shared: object) -> Any:
    """Returns a template's macros as attributes. Each can read the `shared` values."""
    return _TEMPLATES.get_template(name).make_module(shared)


def in_blocks(rows: Sequence[_Row], paper: bool) -> list[Sequence[_Row]]:
    """Cuts a table's rows into blocks that each fit a page and repeat its headings. A screen takes them as one."""
    size = _ROWS_TO_A_BLOCK if paper else max(1, len(rows))
    return [rows[start : start + size] for start in range(0, len(rows), size)]
