"""Reading a centre line from GeoJSON or GPX."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from crackscout_edge.geometry.arrays import Floats
from crackscout_edge.geometry.centre_lines import distances_along
from crackscout_edge.roads.alignment import earth_centred
from crackscout_edge.system.errors import BadContentError
from crackscout_edge.system.files import read_text
from crackscout_edge.system.xml_text import parse_xml

_MAX_BYTES, _MOST_PARTS = 32 << 20, 2000
_JOINT_M, _SHORTEST_M, _LONGEST_M = 30.0, 5.0, 2_000_000


def read_alignment(path: Path) -> Floats:
    """Returns the (lat, lon) of the file's line. Several parts are joined end to end, in the first one's direction."""
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise BadContentError(f"it is larger than the limit of {_MAX_BYTES >> 20} MB")
        return parse_alignment(read_text(path))
    except BadContentError as error:
        raise BadContentError(f"the alignment {path}: {error}") from error


def parse_alignment(text: str) -> Floats:
    try:
        lines = _gpx_lines(text) if text.lstrip().startswith("<") else _geojson_lines(json.loads(text))
        parts = [np.array(line, float).reshape(-1, 2) for line in lines if len(line) > 1]
    except (json.JSONDecodeError, ElementTree.ParseError) as error:  # these name the line
        raise BadContentError(f"it is neither GeoJSON nor GPX ({error})") from error
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError) as error:
        raise BadContentError("it is neither GeoJSON nor GPX") from error
    if not 0 < len(parts) <= _MOST_PARTS:
        raise BadContentError(f"it must hold 1 to {_MOST_PARTS:,} lines, tracks or routes, and holds {len(parts):,}")
    if not all((np.abs(part) <= [90, 180]).all() for part in parts):
        raise BadContentError("its coordinates are not longitude and latitude; export it in WGS 84 (EPSG:4326)")
    line = _joined(parts)
    if not _SHORTEST_M <= distances_along(earth_centred(line))[-1] <= _LONGEST_M:
        raise BadContentError(f"it must be {_SHORTEST_M:g} m to {_LONGEST_M / 1000:,g} km long")
    return line


def _gpx_lines(text: str) -> list[list[tuple[str, str]]]:
    document = parse_xml(text)
    parts = document.findall(".//{*}trkseg") or document.findall(".//{*}rte")
    return [[(point.attrib["lat"], point.attrib["lon"]) for point in part if "lat" in point.attrib] for part in parts]


def _geojson_lines(item: Any) -> Iterator[list[tuple[float, float]]]:
    if not isinstance(item, dict):
        return
    for member in (*item.get("features", ()), *item.get("geometries", ()), item.get("geometry")):
        yield from _geojson_lines(member)
    if item.get("type") in ("LineString", "MultiLineString"):
        lines = [item["coordinates"]] if item["type"] == "LineString" else item["coordinates"]
        yield from ([(point[1], point[0]) for point in line] for line in lines)


def _joined(parts: list[Floats]) -> Floats:
    """Joins a road's parts, which come from a GIS in any order and direction."""
    ends = earth_centred(np.vstack([part[[0, -1]] for part in parts])).reshape(-1, 2, 3)
    chain, tips, left = [parts[0]], ends[0].copy(), list(range(1, len(parts)))
    while left:
        gaps = np.linalg.norm(ends[left][None] - tips[::-1, None, None], axis=3)  # the line's end first, for a loop
        is_start, number, own = map(int, np.unravel_index(gaps.argmin(), gaps.shape))
        if gaps.min() > _JOINT_M:
            raise BadContentError(f"its lines are not one road: {len(left):,} of them lie {gaps.min():,.0f} m apart")
        index = left.pop(number)
        chain.insert(0 if is_start else len(chain), parts[index][:: 1 if own == is_start else -1])
        tips[1 - is_start] = ends[index, 1 - own]
    return np.vstack(chain)
