import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crackscout_edge.geometry.homography import move
from crackscout_edge.geometry.masks import Mask
from crackscout_edge.ingest.capture import Capture
from crackscout_edge.ingest.frame import Frame, ImageStats
from crackscout_edge.reports.rows import width_words
from crackscout_edge.survey.finding import Width
from crackscout_edge.survey.scale import scale_of, why_no_scale
from crackscout_edge.survey.tracing import trace_crack
from crackscout_edge.system.severity import SHIPPED_TABLES
from tests import drawing

CENTRE = np.array([[2000.0, 1500]])
FOCAL_PX = 43.27  # as a 35 mm equivalent: 5000 px on a 4000x3000 frame


def engraved(width, angle, depth=0.75):
    rng = np.random.default_rng(3)
    surface, line = drawing.plain_surface(rng, 320, 320), drawing.wavy_line(rng, (160, 160), 250, angle)
    drawing.engrave(surface, line, width, depth)
    return line, drawing.grey_of(drawing.expose(rng, surface))


@pytest.mark.parametrize("width", [1.6, 3, 6, 18])
@pytest.mark.parametrize("angle", [0, 0.8, 1.9])
def test_width_and_length_come_from_the_image_not_the_mask(width, angle):
    line, grey = engraved(width, angle)
    trace = trace_crack(drawing.label_mask(line + 1.5, grey.shape, int(width) + 6), grey)
    low, best, high = trace.widths.mean(axis=0)
    assert best == pytest.approx(width, abs=max(0.3, 0.1 * width))
    assert low < width < high
    assert np.hypot(*trace.step.T).sum() == pytest.approx(drawing.length_of(line), rel=0.05)
    assert trace.branches == 0


@pytest.mark.parametrize("width", [16, 20])
def test_a_crack_far_wider_than_its_mask_is_not_cut_down_to_the_profile(width):
    line, grey = engraved(width, 0.4)
    trace = trace_crack(drawing.label_mask(line, grey.shape, 5), grey)
    assert np.median(trace.widths[:, 1]) == pytest.approx(width, rel=0.1)


def test_a_chip_on_a_crack_does_not_set_its_width_and_a_pit_has_none():
    line, grey = engraved(3, 0)
    x, y = line[len(line) // 2].astype(int).tolist()
    pixels = cv2.polylines(np.zeros_like(grey), [line[::10].astype(np.int32)], False, 1, 6)
    cv2.circle(grey, (x, y - 6), 15, 50, -1)
    cv2.circle(pixels, (x, y - 10), 11, 1, 5)  # a model outlines a chip's rim
    assert trace_crack(Mask.from_pixels(pixels), grey).widths[:, 1].max() == pytest.approx(3, abs=0.6)
    cv2.circle(grey, (60, 60), 7, 50, -1)
    pit = trace_crack(drawing.label_mask(np.linspace((50, 60), (71, 60), 200), grey.shape), grey)
    assert len(pit.widths)
    assert np.isnan(pit.widths).all()


def test_a_pale_crack_has_a_length_but_no_width():
    line, grey = engraved(3, 0.5, depth=-0.3)
    trace = trace_crack(drawing.label_mask(line, grey.shape), grey)
    assert np.isnan(trace.widths).all()
    assert np.hypot(*trace.step.T).sum() == pytest.approx(drawing.length_of(line), rel=0.1)


def test_branches_and_loops_are_followed():
    ring = np.hypot(*(np.indices((200, 300)) - 100))
    pixels = np.abs(ring - 60) < 3
    assert np.hypot(*trace_crack(Mask.from_pixels(pixels), None).step.T).sum() == pytest.approx(
        2 * math.pi * 60, rel=0.03
    )
    pixels[98:103, 160:260] = True
    assert trace_crack(Mask.from_pixels(pixels), None).branches == 1


def frame(tags=None, **capture):
    stats = ImageStats(width=4000, height=3000, pixel_hash="", brightness=100, quality=())
    return Frame(id="0" * 64, path="", size_bytes=1, stats=stats, capture=Capture(**capture), tags=tags or {})


@pytest.mark.parametrize(
    ("shot", "mm_per_px"),
    [
        (frame(focal_35mm=FOCAL_PX, relative_alt_m=5, pitch_deg=-90), None),
        (frame(range_m=5), None),
        (frame(focal_35mm=FOCAL_PX, range_m=5), 1),
        (frame(focal_35mm=FOCAL_PX, range_m=5, digital_zoom=4), 0.25),
        (frame({"standoff_m": "2,5"}, focal_35mm=FOCAL_PX, range_m=5), 0.5),
        (frame({"mm_per_px": "0.2"}), 0.2),
        (frame({"known_line": "0 0 300 400 100"}), 0.2),
    ],
)
def test_millimetres_come_only_from_a_real_scale(shot, mm_per_px):
    scale = scale_of(shot)
    assert (scale and scale.mm_per_px(CENTRE)[0]) == pytest.approx(mm_per_px)


@pytest.mark.parametrize(
    ("shot", "reason"),
    [
        (frame(focal_35mm=FOCAL_PX), "no distance or scale is given"),
        (frame({"standoff_m": "3"}), "the focal length is unknown"),
        (frame({"face": "horizontal"}, focal_35mm=FOCAL_PX, range_m=5, pitch_deg=-10), "the view is too slanted"),
        (frame({"standoff_m": "3", "focal_35mm": "24"}), None),
    ],
)
def test_a_missing_scale_has_its_cause_named(shot, reason):
    assert why_no_scale(shot) == reason


def test_a_slanted_view_stretches_the_far_side():
    scale = scale_of(frame({"face": "horizontal"}, focal_35mm=FOCAL_PX, range_m=5, pitch_deg=-30))
    centre, right, above, top = move(CENTRE + np.array([[0, 0], [1, 0], [0, -1], [0, -1000]]), scale.to_mm)
    assert (math.dist(centre, right), math.dist(centre, above)) == pytest.approx((1, 2), rel=1e-3)
    assert math.dist(centre, top) == pytest.approx(2500 * (math.tan(math.radians(60) + math.atan(0.2)) - 3**0.5))


@pytest.mark.parametrize(
    ("table", "low", "high", "states"),
    [
        ("reinforced", 0.1, 0.3, "CS1"),
        ("reinforced", 0.012 * 25.4, 0.05 * 25.4, "CS2"),
        ("reinforced", 1.0, 1.4, "CS2-CS3"),
        ("reinforced", 90, 90, "CS3"),
        ("prestressed", 0.004 * 25.4, 0.009 * 25.4, "CS2"),
        ("asphalt", 6, 6, "low"),
        ("asphalt", 19, 19.1, "moderate-high"),
    ],
)
def test_severity(table, low, high, states):
    assert SHIPPED_TABLES[table].suggest(low, high) == states


@given(st.floats(0.01, 50), st.floats(0, 5), st.sampled_from(["metric", "us"]))
def test_a_printed_interval_is_never_narrower_than_the_true_one(low, spread, units):
    words = width_words(Width(low, low, low + spread), "mm", units)
    shown_low, shown_high = (
        float(end) * (25.4 if units == "us" else 1) for end in words.split("(")[1][:-1].split(" to ")
    )
    assert shown_low <= low + 1e-6
    assert shown_high >= low + spread - 1e-6
