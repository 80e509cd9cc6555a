import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import crackscout
from crackscout_edge.geometry.homography import move
from crackscout_edge.ingest.capture import Capture
from crackscout_edge.mapping.correlation import correlated_links
from crackscout_edge.mapping.layout import CameraPrior, lay_out
from crackscout_edge.mapping.links import TiePoints, nearby_pairs, within_reach
from crackscout_edge.mapping.placement import Placement
from crackscout_edge.survey.registration import ties_of
from tests import drawing, flying
from tests.commands import invoke, invoke_json
from tests.visits import FIRST, MM_PER_PX, pier_at

SIZE = 800, 600
TO_SHARES = np.diag([1 / SIZE[0], 1 / SIZE[1], 1])


def link_between(first, second, rng, distortion=0.0):
    """From two maps of pixels onto one plane, with the noise of real ties."""
    ties = ties_of(TO_SHARES @ np.linalg.inv(second) @ first @ np.linalg.inv(TO_SHARES))
    if ties is None:
        return None
    lens = Placement(SIZE, np.array([[500, 0, 400], [0, 500, 300], [0, 0, 1.0]]), distortion, 1)
    return TiePoints(
        lens.to_frame((ties * SIZE).reshape(-1, 2)).reshape(ties.shape) / SIZE + rng.normal(0, 3e-4, ties.shape), 100
    )


def linked(views, rng, distortion=0.0):
    pairs = ((a, b) for a in views for b in views if a < b and np.hypot(*(centre(views[a]) - centre(views[b]))) < 700)
    return {pair: link for pair in pairs if (link := link_between(*map(views.get, pair), rng, distortion))}


def centre(to_wall):
    return move(np.array([SIZE]) / 2, to_wall)[0]


def rows_of_views(rng, rows, columns, yaw=0):
    return {
        f"{row}-{column:03}": flying.aim(
            SIZE, (380 * column, 300 * row), rng.uniform(0.85, 1.15), *(rng.uniform(-10, 10, 3) + np.array([yaw, 0, 0]))
        )
        for row in range(rows)
        for column in range(columns)
    }


def layouts_of(links, axes=None):
    keys = sorted({end for pair in links for end in pair})
    return list(lay_out({key: CameraPrior(SIZE, None, None, None, axes and axes[key]) for key in keys}, links))


def worst_error(layout, views):
    placed = np.array([layout.placements[key].centre for key in layout.placements]) @ [1, 1j]
    true = np.array([centre(views[key]) for key in layout.placements]) @ [1, 1j]
    return np.abs(np.polyval(np.polyfit(placed, true, 1), placed) - true).max() / np.abs(true - true[0]).max()


@pytest.mark.parametrize(("rows", "columns", "yaw", "distortion"), [(1, 40, 0, 0), (2, 25, 20, 0), (4, 8, 0, -0.08)])
def test_errors_do_not_pile_up_along_a_flight(rows, columns, yaw, distortion):
    views = rows_of_views(rng := np.random.default_rng(0), rows, columns, yaw)
    [layout] = layouts_of(linked(views, rng, distortion))
    assert worst_error(layout, views) < 0.003
    assert layout.placements["0-000"].distortion == pytest.approx(distortion, abs=0.005)


def test_a_match_between_two_like_windows_is_outvoted():
    views = rows_of_views(rng := np.random.default_rng(1), 2, 8)
    false = {("0-001", "1-006"): TiePoints(ties_of(np.eye(3)), 150)}
    [layout] = layouts_of(linked(views, rng) | false)
    assert worst_error(layout, views) < 0.003
    assert not false.keys() & set(layout.pairs)


def test_positions_choose_the_pairs_and_refuse_a_match_that_is_out_of_reach():
    captures = {f"{n:02}": Capture(lat=47, lon=8 + n * 1.3e-5) for n in range(20)}  # a metre apart
    assert {second for first, second in nearby_pairs(captures) if first == "00"} == {f"{n:02}" for n in range(1, 7)}
    step = TiePoints(ties_of(np.array([[1, 0, -0.4], [0, 1, 0], [0, 0, 1]])), 50)
    true = {(f"{n:02}", f"{n + 1:02}"): step for n in range(19)}
    assert within_reach(true | {("03", "12"): step}, captures).keys() == true.keys()


def test_a_corner_starts_a_new_surface():
    """The camera goes round a square corner at x = 0. Each match is of the face that fills more of both views."""
    rng = np.random.default_rng(0)
    poses = [(x, 0, 0) for x in range(-2000, 0, 400)] + [(0, 0, turn) for turn in (0, 22, 45, 68, 90)]
    poses += [(0, depth, 90) for depth in range(400, 2001, 400)]
    front = [flying.aim(SIZE, (x, 0), 1, -turn) for x, _, turn in poses[:9]]
    side = [None] * 6 + [flying.aim(SIZE, (depth, 0), 1, 90 - turn) for _, depth, turn in poses[6:]]
    links = {
        (f"{n:02}", f"{n + 1:02}"): link_between(*(front if n < 7 else side)[n : n + 2], rng)
        for n in range(len(poses) - 1)
    }
    groups = sorted(set(map(int, layout.placements)) for layout in layouts_of(links))
    assert len(groups) == 2
    assert {frozenset(group - {6, 7, 8}) for group in groups} == {frozenset(range(6)), frozenset(range(9, 15))}


def test_two_photos_from_very_different_angles_share_a_surface():
    views = {"a": flying.aim(SIZE, (0, 0), 1, 0, -5), "b": flying.aim(SIZE, (50, 250), 1.1, 0, 43)}
    assert len(layouts_of(linked(views, np.random.default_rng(0)))) == 1


def test_a_gimbal_that_has_turned_starts_a_new_surface():
    views = rows_of_views(rng := np.random.default_rng(0), 1, 6)
    axes = {key: (0, 1, 0) if place < 3 else (1, 0, 0) for place, key in enumerate(views)}
    assert [len(layout.placements) for layout in layouts_of(linked(views, rng), axes)] == [3, 3]


@settings(max_examples=25)
@given(st.floats(-0.3, 0.1), st.floats(-30, 30), st.floats(0, 1), st.floats(0, 1))
def test_a_point_comes_back_from_the_surface(distortion, yaw, x, y):
    to_pixels = np.array([[500, 0, 400], [0, 500, 300], [0, 0, 1]])
    placement, point = (
        Placement(SIZE, flying.aim(SIZE, (0, 0), 1, yaw) @ to_pixels, distortion, 1),
        np.array([[x, y]]) * SIZE,
    )
    assert placement.to_frame(placement.to_surface(point)) == pytest.approx(point, abs=1e-6)


def test_soft_frames_are_joined_by_their_positions_and_an_unrelated_one_is_not():
    rng = np.random.default_rng(0)
    wall = cv2.GaussianBlur(drawing.plain_surface(rng, 260, 520)[..., 0], (0, 0), 2)
    corners = {
        f"{row}{column}": (60 * column + rng.integers(-5, 6) + 5, 50 * row) for row in range(3) for column in range(6)
    }
    pictures = {key: wall[y : y + 120, x : x + 160] for key, (x, y) in corners.items()}
    pictures["13"] = pictures["00"][::-1]
    captures = {
        key: Capture(
            lat=47, lon=8 + (x / 55 + rng.normal(0, 0.2)) * 1.315e-5, relative_alt_m=9 - y / 55, yaw_deg=0, pitch_deg=0
        )
        for key, (x, y) in corners.items()
    }
    links = correlated_links(nearby_pairs(captures), captures, (160, 120), pictures.get)
    assert {end for pair in links for end in pair} == corners.keys() - {"13"}
    for (first, second), link in links.items():
        shift = np.median(link.ties[0] - link.ties[1], axis=0) * (160, 120)
        assert shift == pytest.approx(np.subtract(corners[second], corners[first]), abs=1.5)


def test_a_flight_is_one_upright_surface_to_scale_that_looks_like_the_wall(visits, tmp_path):
    [surface] = crackscout.list_surfaces(visits.workspace, 1)
    assert flying.misplacement(surface, visits.shots).max() < 0.003
    shot, ends = visits.shots[0], np.array([[50, 250], [500, 250.0]])
    on_map, on_wall = surface.placements[shot.id].to_surface(ends), shot.on_wall(ends)
    assert np.diff(on_map, axis=0) == pytest.approx(MM_PER_PX * np.diff(on_wall, axis=0), abs=3)
    left, top = on_map[0] - MM_PER_PX * (on_wall[0] - (100, 60))
    picture = crackscout.draw_surface(visits.workspace, surface, 90, (left, top, left + 450, top + 190))
    wall = cv2.resize(pier_at(0)[60:440, 100:1000], (90, 38), interpolation=cv2.INTER_AREA)
    assert np.corrcoef(picture.ravel(), wall.ravel())[0, 1] > 0.7
    [row] = invoke_json("surfaces", "--date", FIRST, "--pictures", tmp_path, "-w", visits.workspace.root)
    assert (row["element"], row["holes"], (tmp_path / "map-1.jpg").exists()) == ("Pier 2", [], True)


@pytest.mark.parametrize(
    ("words", "picture"), [("surfaces --pictures {}", "map-1.jpg"), ("export dxf {}/pier.dxf", "pier-map-1.jpg")]
)
def test_a_maps_picture_replaces_a_file_only_when_asked(visits, tmp_path, words, picture):
    (earlier := tmp_path / picture).write_text("another site's")
    command = *(word.format(tmp_path) for word in words.split()), "--date", FIRST, "-w", visits.workspace.root
    assert "already exists" in invoke(*command, check=False).stderr
    assert earlier.read_text() == "another site's"
    invoke(*command, "--replace")
    assert cv2.imread(earlier).size


def test_elements_and_unrelated_photos_get_surfaces_of_their_own(visits):
    last = crackscout.resolve_frame(visits.workspace, visits.shots[-1].id)
    crackscout.tag_frames(visits.workspace, [last], {"element": "Pier 3"})
    surfaces = crackscout.list_surfaces(visits.workspace, 1)
    assert [(each.element, len(each.placements)) for each in surfaces] == [
        ("Pier 2", len(visits.shots) - 1),
        ("Pier 3", 1),
    ]


def test_a_missed_photo_is_a_hole(workspace, tmp_path):
    rng = np.random.default_rng(0)
    wall = drawing.plain_surface(rng, 660, 820).clip(0, 255).astype(np.uint8)
    flying.fly(rng, wall, tmp_path / "card", (320, 256), 0.2, tilt=1, sway=0.01, skip=[(1, 1)])
    crackscout.scan(workspace, tmp_path / "card", tags={"mm_per_px": "1"})
    [surface] = crackscout.list_surfaces(workspace, 1)
    [hole] = crackscout.holes_in(surface)
    assert hole.area == pytest.approx((820 - 2 * 320) * (660 - 2 * 256), rel=0.15)
    assert (
        "Map 1 has 1 hole in its coverage: beside 0001.jpg and 0006.jpg"
        in invoke("surfaces", "-w", workspace.root).stderr
    )


def lengths(workspace):
    return {row["id"]: (row["length"], row["unit"]) for row in crackscout.list_findings(workspace, date=FIRST)}


def test_four_points_and_a_length_scale_the_map_and_every_finding(visits):
    workspace, shot, before = visits.workspace, visits.shots[0], lengths(visits.workspace)
    corners = move(np.array([[60, 60], [460, 60], [460, 400], [60, 400.0]]), np.linalg.inv(shot.to_wall))
    points = [f"{x:.2f},{y:.2f}" for x, y in corners]
    assert invoke_json("square", shot.id[:8], *points, "--width-mm", 800, "-w", workspace.root)[0]["frames"] == len(
        visits.shots
    )
    assert flying.misplacement(crackscout.list_surfaces(workspace, 1)[0], visits.shots).max() < 0.003
    assert lengths(workspace) == {
        key: (pytest.approx(length * 2 / MM_PER_PX, rel=0.03), "mm") for key, (length, _) in before.items()
    }
    wrong = invoke("square", shot.id, *points[::-1], "--width-mm", 800, "-w", workspace.root, check=False)
    assert "clockwise" in wrong.stderr
    invoke("square", shot.id, "--remove", "-w", workspace.root)
    assert lengths(workspace) == before


def test_a_line_in_one_photo_scales_the_others_that_have_no_scale(visits):
    workspace, before = visits.workspace, lengths(visits.workspace)
    crackscout.tag_frames(workspace, crackscout.find_frames(workspace), {"mm_per_px": ""})
    assert {unit for _, unit in lengths(workspace).values()} == {"px"}
    crackscout.tag_frames(
        workspace, [crackscout.resolve_frame(workspace, visits.shots[0].id)], {"known_line": "0 0 400 0 200"}
    )
    assert lengths(workspace) == {key: (pytest.approx(length, rel=0.04), "mm") for key, (length, _) in before.items()}
