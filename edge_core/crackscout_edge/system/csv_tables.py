"""Tables as people and spreadsheets save them."""

import csv
import io
from collections.abc import Callable, Sequence
from itertools import islice, zip_longest
from pathlib import Path

from crackscout_edge.system.errors import BadContentError
from crackscout_edge.system.files import read_text

_SEPARATORS = ",;\t|"
_TITLE_LINES = 20


def read_table(
    path: Path,
    required: Sequence[str],
    is_header: Callable[[list[str]], bool] | None = None,
    *,
    has_comments: bool = False,
) -> list[dict[str, str]]:
    """Returns rows by lower-case column name, below the first line that `is_header`, or that names all `required`.

    A line that starts with # is a comment if it is shorter than the header, or in a table that `has_comments`.
    """
    text = read_text(path).replace("\0", "")  # loggers pad with these
    for separator in _SEPARATORS:
        rows = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        filled = ([cell.strip() for cell in row] for row in rows if "".join(row).strip())
        try:
            for line in islice(filled, _TITLE_LINES):
                header = [name.casefold() for name in line]
                if is_header(header) if is_header else set(required) <= set(header):
                    return [
                        _by_name(header, row, path, rows.line_num)
                        for row in filled
                        if row != line and not (row[0][:1] == "#" and (has_comments or len(row) < len(header)))
                    ]
        except csv.Error as error:
            raise BadContentError(f"line {rows.line_num} of {path}: {error}") from error
    raise BadContentError(f"{path} has no header with the columns {', '.join(required)}")


def _by_name(header: Sequence[str], row: Sequence[str], path: Path, line: int) -> dict[str, str]:
    if any(row[len(header) :]):  # such as decimal commas between commas, which would shift every value
        raise BadContentError(f"line {line} of {path} has more values than the header has columns")
    return dict(zip_longest(header, row[: len(header)], fillvalue=""))
