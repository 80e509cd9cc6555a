from dataclasses import replace
from itertools import pairwise

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crackscout import CrackscoutError
from crackscout_edge.geometry.homography import move
from crackscout_edge.inference.second_look.appearance import Impression, appearance_of
from crackscout_edge.ingest.capture import Capture
from crackscout_edge.ingest.frame import PREVIEW_PX, Frame, ImageStats
from crackscout_edge.ingest.pixels import shrink
from crackscout_edge.roads import measures
from crackscout_edge.roads.ground import check_ground_tags, ground_of, why_no_ground
from crackscout_edge.roads.measures import widths_on_ground
from crackscout_edge.roads.odometry import PlanView
from crackscout_edge.roads.tracking import Footprint, Shift, matching
from crackscout_edge.survey.sightings import Sighting
from crackscout_edge.survey.tracing import Trace

SIZE = 1920, 1080
DASHCAM = {"camera_height_m": "1.4", "camera_pitch_deg": "-10", "field_of_view_deg": "90"}


def frame_with(tags, size=SIZE):
    stats = ImageStats(width=size[0], height=size[1], pixel_hash="", brightness=100, quality=())
    return Frame(id=64 * "0", path="a.jpg", size_bytes=1, stats=stats, capture=Capture(), tags=tags)


def seen_at(places, height_m, pitch_deg, yaw_deg=0.0, aside_m=0.0):
    """Where a pinhole camera with a view of 90 degrees shows these (right, ahead)."""
    pitch, yaw = np.radians([pitch_deg, yaw_deg])
    right, ahead = (
        np.array([[np.cos(yaw), -np.sin(yaw)], [np.sin(yaw), np.cos(yaw)]]) @ np.subtract(places, [aside_m, 0]).T
    )
    depth, down = ahead * np.cos(pitch) - height_m * np.sin(pitch), ahead * np.sin(pitch) + height_m * np.cos(pitch)
    return np.column_stack([right, down]) / depth[:, None] * SIZE[0] / 2 + np.divide(SIZE, 2)


@given(st.floats(0.8, 3), st.floats(-25, 5), st.floats(-6, 6), st.floats(-0.5, 0.5))
def test_a_marked_lane_gives_metres_whatever_the_mount(height_m, pitch_deg, yaw_deg, aside_m):
    mount, places = (height_m, pitch_deg, yaw_deg, aside_m), [[-1, 4], [0.5, 7], [1.5, 9]]
    edges = seen_at([[-1.75, 9], [-1.75, 5.5 + height_m / 3], [1.75, 6], [1.75, 12]], *mount) / SIZE
    tags = {
        "lane_edges": " ".join(map(str, edges.clip(0, 1).ravel())),
        "lane_width_m": "3.5",
        "field_of_view_deg": "90",
    }
    if ((edges > 0) & (edges < 1)).all():
        ground = ground_of(frame_with(tags))
        assert ground.height_m == pytest.approx(height_m)
        placed = ground.place(seen_at(places, *mount))
        assert np.diff(placed, axis=0) == pytest.approx(np.diff(places, axis=0), abs=1e-6)
        assert placed[:, 0] == pytest.approx([-1, 0.5, 1.5], abs=1e-6)


@pytest.mark.parametrize(("height_m", "pitch_deg"), [(1.4, -5), (0.5, -35), (20, -90)])
def test_height_and_pitch_give_metres_from_a_windscreen_a_bumper_and_the_air(height_m, pitch_deg):
    ground = ground_of(frame_with(DASHCAM | {"camera_height_m": str(height_m), "camera_pitch_deg": str(pitch_deg)}))
    places = np.array([[-0.3, ground.near_m + 0.01], [1, ground.far_m]])
    assert ground.place(seen_at(places, height_m, pitch_deg)) == pytest.approx(places)
    later = move(seen_at(places[1:], height_m, pitch_deg) / SIZE, moved := ground.moved_by(np.array([0.1, 2])))
    assert later * SIZE == pytest.approx(seen_at(places[1:] - [0.1, 2], height_m, pitch_deg))
    assert ground.shift_of(moved) == pytest.approx([0.1, 2])


@pytest.mark.parametrize(
    ("tags", "reason"),
    [
        ({}, "no lane is marked"),
        ({"camera_height_m": "1.4", "camera_pitch_deg": "-10"}, "field of view is unknown"),
        (DASHCAM | {"camera_pitch_deg": "20", "field_of_view_deg": "40"}, "sees no road"),
    ],
)
def test_a_frame_without_a_ground_plane_says_why(tags, reason):
    assert ground_of(frame_with(tags)) is None
    assert reason in why_no_ground(frame_with(tags))


@pytest.mark.parametrize(
    "tags",
    [
        {"camera_height_m": "nan"},
        {"camera_height_m": "1400"},
        {"camera_pitch_deg": "down"},
        {"lane_edges": "0.1 0.9 0.4 0.5"},
        {"lane_edges": "0.4 0.9 0.1 0.5 0.6 0.9 0.9 0.5"},
        {"lane_edges": "0.1 0.9 0.9 0.5 0.9 0.9 0.1 0.5"},
        {"lane_edges": "0.1 0.5 0.9 0.5 0.1 0.9 0.9 0.9"},
    ],
)
def test_a_mount_that_makes_no_sense_is_refused(tags):
    with pytest.raises(CrackscoutError, match=next(iter(tags))):
        check_ground_tags(tags)


def sighting(name, corners, trace=None):
    pixels = seen_at(corners, 1.4, -10)
    return Sighting(0, "a", name, name, (*pixels.min(axis=0), *pixels.max(axis=0)), "model", trace or Trace.empty())


def test_two_potholes_in_a_row_stay_two_when_the_move_is_rough():
    ground = ground_of(frame_with(DASHCAM))
    before, after = (
        [Footprint.of(sighting("pothole", [[0.5, at], [0.9, at + 0.4]]), ground) for at in places]
        for places in ((6, 7.2), (3, 4.2))
    )
    assert matching(before, after, Shift(0, 3.4, False), ground) == [(0, 0), (1, 1)]
    assert matching(before, after, Shift(0, 9, False), ground) == []
    assert matching(before, after, Shift(1.5, 3, True), ground) == []


@pytest.mark.parametrize(
    ("name", "from_m", "to_m", "missed_from_m", "expected"),
    [
        ("transverse crack", 5, 5.3, -2.5, False),  # a farther frame may just not resolve it
        ("transverse crack", 7.5, 7.8, 2.5, True),
        ("pothole", 6.1, 6.9, -0.5, False),
        ("pothole", 4.5, 8.5, -0.5, True),  # alligator cracking, from afar
    ],
)
def test_a_miss_outvotes_a_sighting_by_how_near_it_was(name, from_m, to_m, missed_from_m, expected):
    ground = ground_of(frame_with(DASHCAM))
    seen = replace(sighting(name, [[0, from_m], [0.8, to_m]]), probability=0.62)
    shifts = {"a": {"b": Shift(0, missed_from_m, True)}}
    assert measures._is_outvoted([Footprint.of(seen, ground)], {"a": ground}, shifts) is expected


def test_a_sliver_at_the_frames_edge_does_not_make_a_crack_doubtful():
    appearance = appearance_of(np.ones(779))
    whole, sliver = (
        replace(sighting("longitudinal crack", [[1, 3], [1.2, to_m]]), impression=Impression(p, appearance))
        for to_m, p in ((8, 0.9), (3.1, 0.01))
    )
    assert measures._pooled_by_size([whole, sliver]).probability > 0.8


def test_nothing_above_the_horizon_lies_on_the_road():
    wire = Sighting(0, "a", "transverse crack", "crack", (200, 100, 900, 130), "model", Trace.empty())
    assert Footprint.of(wire, ground_of(frame_with(DASHCAM))) is None


@pytest.mark.parametrize(("width_px", "is_resolved"), [(3.0, True), (1.0, False)])
def test_a_width_is_given_only_where_the_pixels_can_show_it(width_px, is_resolved):
    xy = seen_at([[0, at] for at in np.linspace(3.9, 4.1, 10)], 1.4, -10)
    trace = Trace(xy, np.gradient(xy, axis=0), np.full((10, 3), width_px), 0)
    crack, grounds = sighting("longitudinal crack", [[0, 3.9], [0, 4.1]], trace), {"a": ground_of(frame_with(DASHCAM))}
    mean, _, _ = widths_on_ground([(crack, np.ones(10, bool))], grounds)
    pixel_mm = 1000 / np.ptp(seen_at([[0, 4], [1, 4]], 1.4, -10)[:, 0])
    assert mean.best == (pytest.approx(width_px * pixel_mm, rel=0.01) if is_resolved else None)
    assert mean.high == pytest.approx(max(1.1 * width_px, 1.5) * pixel_mm, rel=0.01)


def test_real_frames_are_laid_on_the_next_and_on_no_other(data):
    """A survey van's frames, whose names end in their chainage."""
    files = {int(file.stem[-5:]): file for file in (data / "road-masks-more/images").glob("*_290RS150131_*")}
    lane = {"lane_edges": "0.121 1 0.517 0.012 1 0.802 0.65 0.012", "field_of_view_deg": "42"}
    ground = ground_of(frame_with(lane, (768, 472)))
    plans = {
        at_m: PlanView(shrink(cv2.imread(str(file), 0), PREVIEW_PX), ground) for at_m, file in sorted(files.items())
    }
    moves = [(second - first, plans[first].shift_to(plans[second], -2, 1000)) for first, second in pairwise(plans)]
    assert [move for apart_m, move in moves if apart_m >= 20] == 11 * [None]
    errors_m = [move[1] - apart_m for apart_m, move in moves if apart_m <= 6]
    assert len(errors_m) == 14
    assert np.median(np.abs(errors_m)) < 0.7
