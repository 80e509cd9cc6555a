import json
from contextlib import suppress
from datetime import datetime, timedelta

import numpy as np
import pytest
from geographiclib.geodesic import Geodesic
from hypothesis import given
from hypothesis import strategies as st

from crackscout_edge.geometry.geodesy import moved_by
from crackscout_edge.ingest.capture import Capture
from crackscout_edge.roads.alignment import Alignment, earth_centred, lat_lon, unit
from crackscout_edge.roads.alignment_files import parse_alignment
from crackscout_edge.roads.chainage import Course, along_alignment, along_drive
from crackscout_edge.roads.drive import may_overlap
from crackscout_edge.selection.passes import Shot
from crackscout_edge.system.errors import BadContentError

START = datetime(2026, 5, 4, 9)


def at(east_m, north_m):
    return moved_by((48.0, 11.0), east_m, north_m)


def lines(*parts):
    return json.dumps({"type": "MultiLineString", "coordinates": [[at(*p)[::-1] for p in part] for part in parts]})


@given(st.floats(-80, 80), st.floats(-180, 180), st.floats(0, 360), st.floats(0, 8000), st.floats(-20, 20))
def test_chainage_is_the_geodesic_length_anywhere_on_earth(lat, lon, bearing, chainage_m, offset_m):
    road = Geodesic.WGS84.Line(lat, lon, bearing)
    line = Alignment(earth_centred([(p["lat2"], p["lon2"]) for p in map(road.Position, range(0, 8001, 500))]), 500)
    foot = road.Position(chainage_m)
    place = Geodesic.WGS84.Direct(foot["lat2"], foot["lon2"], foot["azi2"] + 90, offset_m)
    point = earth_centred([(place["lat2"], place["lon2"])])
    found = line.locate(point, unit(point))
    assert (found.chainage_m[0], found.offset_m[0]) == pytest.approx((500 + chainage_m, offset_m), abs=0.05)
    assert np.linalg.norm(earth_centred(lat_lon(line.at(found.chainage_m, found.offset_m))) - point) < 0.05


def test_parts_are_joined_in_any_order_and_direction():
    line = parse_alignment(lines([(0, 100), (0, 200)], [(0, 300), (0, 200)], [(0, 100), (0, 0)], [(0, 300), (50, 300)]))
    assert line[[0, -1]] == pytest.approx(np.array([at(0, 0), at(50, 300)]))
    assert Alignment(earth_centred(line)).end_m == pytest.approx(350, abs=0.01)


@pytest.mark.parametrize("holder", ["<rte>{}</rte>", "<trk><trkseg>{}</trkseg></trk>"])
def test_a_gpx_route_or_track_needs_no_times(holder):
    points = "".join(f'<{"rtept" if "rte" in holder else "trkpt"} lat="{lat}" lon="11"/>' for lat in (48, 48.01))
    text = f'<gpx xmlns="http://www.topografix.com/GPX/1/1">{holder.format(points)}</gpx>'
    assert parse_alignment(text).tolist() == [[48, 11], [48.01, 11]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("road", "neither GeoJSON nor GPX"),
        ('{"type": "LineString",\n"coordinates": [[8, 47], [8, 48],]}', "line 2"),
        ("[" * 100_000, "neither GeoJSON nor GPX"),
        ('{"type": "Point", "coordinates": [11, 48]}', "holds 0"),
        ('{"type": "LineString", "coordinates": [[691000, 5334000], [691100, 5334000]]}', "WGS 84"),
        ('{"type": "LineString", "coordinates": [[11, NaN], [11, 48]]}', "WGS 84"),
        ('{"type": "LineString", "coordinates": [[11, 48], [11, 48]]}', "5 m to"),
        (lines([(0, 0), (0, 100)], [(500, 0), (500, 100)]), "500 m apart"),
    ],
    ids=lambda value: value[:30],
)
def test_a_file_that_is_no_centre_line_is_refused_with_the_cause(text, cause):
    with pytest.raises(BadContentError, match=cause):
        parse_alignment(text)


_KEYS = st.sampled_from(["type", "coordinates", "features", "geometry", "geometries"])
_LEAVES = st.none() | st.floats() | st.sampled_from(["LineString", "MultiLineString", "", 10**400])


@given(st.recursive(_LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_KEYS, inner), max_leaves=12))
def test_any_json_gives_a_line_or_is_refused(document):
    with suppress(BadContentError):
        assert np.isfinite(parse_alignment(json.dumps(document))).all()


def course_through(places, seconds, noise_m=0.0):
    noisy = places + np.random.default_rng(0).normal(0, noise_m, np.shape(places))
    captures = [
        Capture(captured_at=START + timedelta(seconds=float(second)), lat=lat, lon=lon)
        for second, (lat, lon) in zip(seconds, (at(*place) for place in noisy), strict=True)
    ]
    shots = [Shot.of(str(number), f"{number}.jpg", "", capture) for number, capture in enumerate(captures)]
    return Course.of(shots, np.full(len(shots) - 1, np.nan))


def test_a_drive_out_and_back_is_two_passes_and_its_turn_is_in_neither():
    places = (
        [(2, n) for n in range(0, 301, 10)] + [(40, 330), (0, 345), (-40, 330)] + [(-2, n) for n in range(300, -1, -10)]
    )
    course = course_through(np.array(places, float), np.arange(len(places)), 1.0)
    out, back = along_alignment([course], Alignment(earth_centred([at(0, 0), at(0, 280)]), 1000))
    assert (out.direction, back.direction) == ("increasing", "decreasing")
    assert out.offset_m > 1 > -1 > back.offset_m
    for driven in out, back:
        assert driven.chainages_m == pytest.approx([1000 + places[int(key)][1] for key in driven.frame_ids], abs=3)


def test_noisy_fixes_a_stop_and_a_corner_do_not_lengthen_the_drive():
    along = np.r_[np.arange(0, 500, 12.0), np.full(20, 504), np.arange(504, 1000, 12.0)]
    turn = ((along - 700) / 20).clip(0, np.pi / 2)
    places = np.column_stack(
        [20 * (1 - np.cos(turn)) + (along - 700 - 10 * np.pi).clip(0), along.clip(0, 700) + 20 * np.sin(turn)]
    )
    _, [driven] = along_drive([course_through(places, np.arange(len(along)), 1.5)], 0, 10)
    assert np.abs(driven.chainages_m - along).max() < 10


@pytest.mark.parametrize(
    ("first", "second", "between", "expected"),
    [
        ({"lat": 48, "lon": 11}, {"lat": 48.0002, "lon": 11}, 50, True),
        ({"lat": 48, "lon": 11}, {"lat": 48.002, "lon": 11}, 0, False),
        ({"captured_at": START}, {"captured_at": START + timedelta(seconds=5)}, 9, True),
        ({"captured_at": START}, {"captured_at": START + timedelta(minutes=5)}, 0, False),
        ({}, {}, 1, True),
        ({}, {}, 20, False),
    ],
)
def test_frames_that_cannot_be_neighbours_are_never_joined(first, second, between, expected):
    shots = (Shot.of("", "photos/a.jpg", "", Capture(**values)) for values in (first, second))
    assert may_overlap(*shots, between) is expected
