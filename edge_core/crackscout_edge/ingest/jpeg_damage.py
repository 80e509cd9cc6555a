"""Finding the blank sectors that a failing card, or a copy made in parts, leaves in the middle of a JPEG.

A decoder takes them for picture, and gives stripes or a shifted lower half with no error.
"""

import re

_RUN = 256  # half of a sector
_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
_BLANK = re.compile(rb"\x00+|\xff+")
_TABLES, _SCAN, _END = 0xC4, 0xDA, 0xD9


def has_blank_sectors(content: bytes) -> bool:
    """Whether a JPEG has such sectors. False also for what is no JPEG, or has no end, which its decoder will judge."""
    at, zeros_are_flat, is_blank = 2, True, False
    while content.startswith(b"\xff\xd8") and (marker := _MARKER.match(content, at)):
        if (kind := content[at + 1]) == _END:
            return is_blank
        at = marker.end() + max(2, int.from_bytes(content[at + 2 : at + 4], "big"))
        segment = content[marker.end() + 2 : at]
        if kind == _TABLES:
            zeros_are_flat &= _zeros_code_flat_blocks(segment)
        elif kind == _SCAN and (following := _MARKER.search(content, at)):
            holds_only_means = segment[-2:-1] == b"\0"  # as a progressive file's first scan, which is 0 where flat
            fillers = b"\xff" if zeros_are_flat or holds_only_means else b"\xff\0"
            is_blank |= any(_has_run(content, filler, at, following.start()) for filler in fillers)
            at = following.start()
    return False


def _has_run(content: bytes, filler: int, start: int, end: int) -> bool:
    """Whether a run of this byte lies within a scan. Some cameras pad its end, which does no harm."""
    run = _BLANK.match(content, found) if (found := content.find(bytes([filler]) * _RUN, start, end)) >= 0 else None
    return run is not None and run.end() < end


def _zeros_code_flat_blocks(tables: bytes) -> bool:
    """Whether each Huffman table gives its code of zeros to "no change", as one fitted to a flat picture does."""
    while len(tables) > 17:
        if tables[17]:
            return False
        tables = tables[17 + sum(tables[1:17]) :]
    return True
