import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree

from crackscout_edge.geometry.homography import move
from crackscout_edge.geometry.masks import Mask
from crackscout_edge.ingest.capture import Capture
from crackscout_edge.ingest.frame import Frame, ImageStats
from crackscout_edge.reports.units import width_words
from crackscout_edge.survey.comparison import FrameSightings, compare_frame
from crackscout_edge.survey.description import measure
from crackscout_edge.survey.finding import Width
from crackscout_edge.survey.grouping import Defect
from crackscout_edge.survey.scale import check_tags, scale_of, why_no_scale
from crackscout_edge.survey.sightings import Sighting
from crackscout_edge.survey.tracing import Trace, trace_crack
from crackscout_edge.survey.views import Registration
from crackscout_edge.survey.widths import shipped_model
from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.system.severity import SHIPPED_TABLES
from crackscout_models.width_fitting import fit_model, read_gauged
from tests import drawing
from tests.public_data import DATA

CENTRE = np.array([[2000.0, 1500]])
FOCAL_PX = 43.27  # as a 35 mm equivalent: 5000 px on a 4000x3000 frame


def engraved(width, angle, depth=0.75):
    rng = np.random.default_rng(3)
    surface, line = drawing.plain_surface(rng, 320, 320), drawing.wavy_line(rng, (160, 160), 250, angle)
    drawing.engrave(surface, line, width, depth)
    return line, drawing.grey_of(drawing.expose(rng, surface))


@pytest.mark.parametrize("width", [0.6, 1.6, 3, 6, 18])
@pytest.mark.parametrize("angle", [0, 0.8, 1.9])
def test_width_and_length_come_from_the_image_not_the_mask(width, angle):
    line, grey = engraved(width, angle)
    trace = trace_crack(drawing.label_mask(line + 1.5, grey.shape, int(width) + 6), grey)
    low, best, high = np.nanmean(trace.widths, axis=0)
    assert best == pytest.approx(width, abs=max(0.3, 0.1 * width))
    assert low < width < high
    assert np.hypot(*trace.step.T).sum() == pytest.approx(drawing.length_of(line), rel=0.05)
    assert trace.branches == 0


@pytest.mark.parametrize("width", [16, 20])
def test_a_crack_far_wider_than_its_mask_is_not_cut_down_to_the_profile(width):
    line, grey = engraved(width, 0.4)
    trace = trace_crack(drawing.label_mask(line, grey.shape, 5), grey)
    assert np.nanmedian(trace.widths[:, 1]) == pytest.approx(width, rel=0.1)


def test_a_chip_on_a_crack_does_not_set_its_width_and_a_pit_has_none():
    line, grey = engraved(3, 0)
    x, y = line[len(line) // 2].astype(int).tolist()
    pixels = cv2.polylines(np.zeros_like(grey), [line[::10].astype(np.int32)], False, 1, 6)
    cv2.circle(grey, (x, y - 6), 15, 50, -1)
    cv2.circle(pixels, (x, y - 10), 11, 1, 5)  # a model outlines a chip's rim
    trace = trace_crack(Mask.from_pixels(pixels), grey)
    assert np.nanmax(trace.widths[:, 1]) == pytest.approx(3, abs=0.6)
    assert np.isnan(trace.widths[np.abs(trace.xy[:, 0] - x) < 6]).all()
    cv2.circle(grey, (60, 60), 7, 50, -1)
    pit = trace_crack(drawing.label_mask(np.linspace((50, 60), (71, 60), 200), grey.shape), grey)
    assert len(pit.widths)
    assert np.isnan(pit.widths).all()


def wide_crack(widths):
    """A straight crack from edge to edge, with a mask a tenth wider."""
    surface = drawing.plain_surface(np.random.default_rng(3), 100, 150)[..., 0]
    across, half = np.abs(np.arange(1000) - 499.5)[:, None], np.geomspace(*widths, 1500) / 2
    grey = np.tile(surface, (10, 10)) * (1 - 0.85 * np.clip(half - across + 0.5, 0, 1))
    return Mask.from_pixels(across < 1.1 * half + 2), cv2.GaussianBlur(grey, (0, 0), 0.7).astype(np.uint8)


@pytest.mark.parametrize("widths", [(50, 50), (300, 300), (3, 60)])
def test_a_wide_crack_is_measured_all_along(widths):
    trace = trace_crack(*wide_crack(widths))
    middle = np.abs(trace.xy[:, 0] - 750) < 600
    true = np.interp(trace.xy[middle, 0], np.arange(1500), np.geomspace(*widths, 1500))
    assert trace.widths[middle, 1] == pytest.approx(true, rel=0.1)
    assert np.hypot(*trace.step.T).sum() == pytest.approx(1500, rel=0.03)


def test_a_ragged_mask_adds_no_length():
    ladder = np.zeros((60, 346), bool)  # the two rims of a groove, and dirt between them
    ladder[[22, 23, 24, 32, 33, 34], 10:336] = True
    ladder[22:35, 10:336:25] = True
    frayed = np.zeros_like(ladder)
    frayed[22:35, 10:336] = np.random.default_rng(0).random((13, 326)) < 0.5
    for pixels in (ladder, frayed):
        trace = trace_crack(Mask.from_pixels(pixels), None)
        assert (np.hypot(*trace.step.T).sum(), trace.branches) == (pytest.approx(326, rel=0.03), 0)


def test_the_greatest_width_and_the_length_survive_a_crop():
    rng = np.random.default_rng(5)
    surface, line = drawing.plain_surface(rng, 120, 800), drawing.wavy_line(rng, (400, 60), 740, 0)
    drawing.engrave(surface, line, 3, 0.8)
    for start in (900, 2800, 4500, 6200):
        drawing.engrave(surface, line[start : start + 350], 11, 0.7)  # chips
    grey, measures = drawing.grey_of(drawing.expose(rng, surface)), []
    for left in range(8):
        cropped = np.ascontiguousarray(grey[:, left:])
        trace = trace_crack(drawing.label_mask(line - [left, 0], cropped.shape, 5 + left), cropped)
        measures.append((np.nanmax(trace.widths[:, 1]), np.hypot(*trace.step.T).sum()))
    assert (np.ptp(measures, axis=0) < [0.3, 0.03 * 740]).all()
    assert np.max(measures, axis=0)[0] == pytest.approx(3, abs=0.6)


@given(drawing.scribbles())
def test_any_mask_has_a_sound_trace_whose_course_needs_no_image(pixels):
    mask, grey = Mask.from_pixels(pixels), cv2.blur(np.where(pixels, 30, 150).astype(np.uint8), (3, 3))
    trace, blind = trace_crack(mask, grey), trace_crack(mask, None)
    assert np.array_equal(np.c_[trace.xy, trace.step], np.c_[blind.xy, blind.step])
    assert np.isfinite(trace.step).all()
    assert all(KDTree(mask.points()).query(trace.xy)[0] < 16)
    known = trace.widths[~np.isnan(trace.widths).all(axis=1)]
    assert (np.diff(known, prepend=0) >= 0).all()


def test_the_shipped_width_model_is_what_the_gauged_cracks_give():
    if not (table := DATA / "gauged-widths.csv").exists():
        pytest.skip("needs the public data")
    fitted, shipped = fit_model(read_gauged(table)), shipped_model()
    assert (*fitted.open_crack, fitted.scatter) == pytest.approx((*shipped.open_crack, shipped.scatter), abs=0.01)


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


def sighting(key, left, length, width, y=100, source="model"):
    """A level stretch of even width."""
    xs = np.arange(left + 2, left + length, 4.0)
    widths = np.outer(np.ones(len(xs)), [0.9 * width, width, 1.1 * width])
    trace = Trace(np.column_stack([xs, np.full(len(xs), y)]), np.tile([4.0, 0], (len(xs), 1)), widths, 0)
    box = (left, y - width / 2, left + length, y + width / 2)
    return Sighting(key, frame().id, "crack", "crack", box, source, trace, by_model=source == "model")


@pytest.mark.parametrize(
    ("length", "source", "greatest"), [(120, "model", 3), (240, "model", 9), (40, "outline", 9), (40, "label", 9)]
)
def test_a_scrap_on_a_chip_does_not_set_a_findings_width(length, source, greatest):
    parts = [sighting(1, 0, 1000, 3), sighting(2, 1020, length, 9, source=source)]
    defect = Defect(parts, [np.ones(item.stations, bool) for item in parts], outvoted=False)
    measures = measure(defect, parts[0], {frame().id: frame()})
    assert (measures.max_width.best, measures.length) == pytest.approx((greatest, 1000 + length))
    assert (measures.widest_at.x > 1000) == (greatest == 9)


@pytest.mark.parametrize(("width", "counted"), [(100, 250), (3, 500)])
def test_two_views_of_a_wide_crack_need_not_agree_on_its_middle(width, counted):
    first, second = (
        FrameSightings(frame().model_copy(update={"id": str(key) * 64}), [sighting(key, 0, 1000, width, y)], None, True)
        for key, y in ((1, 100), (2, 130))
    )
    same_view = Registration(np.eye(3), 4000)
    compared = compare_frame(first, [(second, same_view)]) | compare_frame(second, [(first, same_view)])
    assert sum(item.counted.sum() for item in compared.values()) == counted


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


def test_a_known_line_of_1_comma_200_mm_is_not_taken_for_a_thousandth_of_that():
    check_tags({"known_line": "0 0 300 400 12,5"})
    with pytest.raises(CrackscoutError, match="thousands"):
        check_tags({"known_line": "0 0 300 400 1,200"})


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
