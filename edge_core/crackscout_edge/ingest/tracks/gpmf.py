"""GoPro's telemetry (GPMF), as github.com/gopro/gpmf-parser specifies it."""

import struct
from collections.abc import Iterable, Iterator

import numpy as np

from crackscout_edge.geometry.arrays import Floats
from crackscout_edge.ingest.tracks.track import HIGHEST_M, Telemetry, Track, telemetry_at

_HEADER = struct.Struct(">4scBH")  # key, type, size of a sample, number of samples
_NUMBERS = dict(zip(b"bBsSlLjJfd", ["i1", "u1", ">i2", ">u2", ">i4", ">u4", ">i8", ">u8", ">f4", ">f8"], strict=True))
_WORST_DOP = 10  # a receiver that is still searching writes 99.99, and its last position from anywhere


def track_of_gpmf(payloads: Iterable[tuple[float, float, bytes]]) -> Track:
    """Reads payloads, each with its start and duration in the video. A payload's samples are evenly spread over it."""
    fixes = []
    for start, duration, payload in payloads:
        streams = [dict(_fields(stream)) for device in _nested(payload, b"DEVC") for stream in _nested(device, b"STRM")]
        for read in _gps9, _gps5, _karma:  # a HERO11 writes the first two, and the first is better
            if samples := [sample for stream in streams for sample in read(stream)]:
                fixes += [(start + duration * n / len(samples), at) for n, at in enumerate(samples) if at]
                break
    return Track.of("video", fixes)


_Field = tuple[bytes, bytes]  # its type, and its value


def _fields(content: bytes) -> Iterator[tuple[bytes, _Field]]:
    at = 0
    while at + _HEADER.size <= len(content):
        key, kind, size, count = _HEADER.unpack_from(content, at)
        at += _HEADER.size
        yield key, (kind, content[at : at + size * count])
        at += -(-size * count // 4) * 4


def _nested(content: bytes, wanted: bytes) -> Iterator[bytes]:
    return (value for key, (_, value) in _fields(content) if key == wanted)


def _table(field: _Field | None, types: bytes = b"") -> Floats:
    """Returns sample x column, which is empty if the field is absent or makes no sense."""
    kind, value = field or (b"", b"")
    types = types.rstrip(b"\0") if kind == b"?" else kind
    if not types or not _NUMBERS.keys() >= set(types):
        return np.zeros((0, 1))
    row = np.dtype([("", _NUMBERS[letter]) for letter in types])
    return np.array(np.frombuffer(value, row, len(value) // row.itemsize).tolist(), float).reshape(-1, len(types))


def _samples(stream: dict[bytes, _Field], key: bytes, columns: int) -> list[list[float]]:
    numbers, scales = _table(stream.get(key), stream.get(b"TYPE", (b"", b""))[1]), _table(stream.get(b"SCAL")).ravel()
    if numbers.size % columns or len(scales) not in (1, columns) or not (scales > 0).all():
        return []
    return (numbers.reshape(-1, columns) / scales).tolist()


def _fix(lat: float, lon: float, alt_m: float, fix: float = 3, dop: float = 0) -> Telemetry:
    """Returns no values where the receiver had no good fix, and no altitude where it had one in two dimensions."""
    return telemetry_at(lat, lon, alt_m if fix >= 3 else np.nan) if fix >= 2 and dop <= _WORST_DOP else {}


def _gps9(stream: dict[bytes, _Field]) -> list[Telemetry]:
    return [_fix(lat, lon, alt_m, fix, dop) for lat, lon, alt_m, *_, dop, fix in _samples(stream, b"GPS9", 9)]


def _gps5(stream: dict[bytes, _Field]) -> list[Telemetry]:
    fix, dop = _table(stream.get(b"GPSF")).min(initial=3), _table(stream.get(b"GPSP")).max(initial=0) / 100
    return [_fix(lat, lon, alt_m, fix, dop) for lat, lon, alt_m, *_ in _samples(stream, b"GPS5", 5)]


def _karma(stream: dict[bytes, _Field]) -> list[Telemetry]:
    """Reads the drone's own position, which is laid out as MAVLink's GLOBAL_POSITION_INT."""
    return [
        position and position | ({"relative_alt_m": above_home_m} if abs(above_home_m) < HIGHEST_M else {})
        for _, lat, lon, alt_m, above_home_m, *_ in _samples(stream, b"GLPI", 9)
        for position in [_fix(lat, lon, alt_m)]
    ]
