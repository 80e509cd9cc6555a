"""Cases worked by hand. Every size is in feet, on a face that is photographed whole."""

import csv
from types import SimpleNamespace

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

import crackscout
from crackscout_edge.geometry.geodesy import moved_by
from crackscout_edge.ingest.capture import Capture
from crackscout_edge.mapping.crack_map import CrackMap, MappedFinding
from crackscout_edge.mapping.patterns import rated_by_spacing
from crackscout_edge.mapping.placement import Placement
from crackscout_edge.mapping.quantities import list_quantities
from crackscout_edge.mapping.surface import Surface
from crackscout_edge.survey.elements import Elements, ElementStatement
from crackscout_edge.survey.gimbal import camera_axes
from crackscout_edge.survey.standard_elements import unit_named
from crackscout_edge.survey.statements import Statement
from crackscout_edge.system.settings import Settings
from crackscout_edge.system.severity import SHIPPED_AREA_TABLES, SHIPPED_TABLES
from tests.commands import invoke
from tests.visits import FIRST

FOOT = 304.8
STATES = "CS1", "CS2", "CS3", "CS4", "undecided"


def crack(state, *points):
    return "crack", state, shapely.LineString(np.array(points) * FOOT)


def patch(name, state, *xyxy):
    return name, state, shapely.box(*np.array(xyxy) * FOOT)


def face(defects, size=(40, 30), *, at=None, yaw=None, pitch=0, scale="mm", is_sound=True):
    """One photo of a whole face, whose middle is `at` so many feet east, north and up."""
    radius = np.hypot(*size) / 2  # the focal length is the same, and so is the camera's distance
    to_map = np.array([[radius, 0, size[0] / 2], [0, radius, size[1] / 2], [0, 0, 1 / FOOT]]) * FOOT
    capture = Capture(yaw_deg=yaw, pitch_deg=None if yaw is None else pitch)
    if at:
        east, north, up = (np.array(at) - radius * camera_axes(capture)[2]) * FOOT / 1000
        lat, lon = moved_by((47, 8), east, north)
        capture = capture.model_copy(update={"lat": lat, "lon": lon, "alt_m": up})
    placements, flawed = {"a": Placement(size, to_map, 0, 1)}, frozenset(() if is_sound else "a")
    return defects, (scale, None, False, abs(pitch) == 90, placements, {}, flawed, (1, 1), {"a": capture})


def rows_of(faces, material="reinforced", stated=False, tables=SHIPPED_TABLES, **values):
    surfaces = [Surface(number, "Pier", *fields) for number, (_, fields) in enumerate(faces, 1)]
    found = [
        MappedFinding(
            0,
            SimpleNamespace(name=name, kind=name, condition_state=state, material=material, stated_severity=stated),
            {number: shape},
        )
        for number, (defects, _) in enumerate(faces, 1)
        for name, state, shape in defects
    ]
    said = ElementStatement("pier", "", Statement("", 0, "", "", values, frozenset(), 0))
    visit, units = SimpleNamespace(site="Mill", day="2026-05-01"), {surface.number: "us" for surface in surfaces}
    crack_map = CrackMap(visit, surfaces, found, units, rated_by_spacing(tables))
    return list_quantities(crack_map, Elements([said]), "us", SHIPPED_AREA_TABLES)


def states_of(row):
    return tuple(row[state] for state in STATES)


def quantities(defects, scale="mm", **values):
    """Returns each row's five states, by its defect's number. The face is 40 ft by 30."""
    return {row["defect_number"]: states_of(row) for row in rows_of([face(defects, scale=scale)], **values)}


@pytest.mark.parametrize(
    ("defects", "expected"),
    [
        ([], {None: (40, 0, 0, 0, 0)}),
        # A vertical crack takes one foot, however long it is and wherever it stands.
        ([crack(2, (4.9, 0), (5.1, 20))], {None: (39, 1, 0, 0, 0), 1130: (0, 1, 0, 0, 0)}),
        # Two within a foot share it; a third, further off, has its own.
        ([crack(2, (x, 0), (x, 5)) for x in (5.6, 6.3, 9)], {None: (38, 2, 0, 0, 0), 1130: (0, 2, 0, 0, 0)}),
        # 4.3 ft round up, and exactly 3 do not.
        ([crack(2, (1, 1), (5.3, 2)), crack(3, (10, 1), (13, 1))], {None: (32, 5, 3, 0, 0), 1130: (0, 5, 3, 0, 0)}),
        # One above the other, they count once, at the worse state.
        ([crack(2, (0, 1), (10, 1)), crack(3, (2, 9), (6, 9))], {None: (30, 6, 4, 0, 0), 1130: (0, 6, 4, 0, 0)}),
        # A hairline is sound, and yet on record.
        ([crack(1, (0, 1), (6, 1)), crack(2, (0, 2), (2, 2))], {None: (38, 2, 0, 0, 0), 1130: (4, 2, 0, 0, 0)}),
        # A 3 ft spall with 1 ft of bar in it, on a 6 ft crack: the bar takes its foot, and the spall two.
        (
            [crack(2, (0, 1), (6, 1)), patch("spall", 3, 1, 0, 4, 2), patch("exposed rebar", 3, 2, 1, 3, 1.1)],
            {None: (34, 3, 3, 0, 0), 1090: (0, 0, 1, 0, 0), 1080: (0, 0, 2, 0, 0), 1130: (0, 3, 0, 0, 0)},
        ),
        # An open question hides a milder state, and a worse one settles it.
        (
            [
                crack(2, (0, 1), (4, 1)),
                crack(4, (20, 0), (20, 9)),
                *(patch("spall", None, x, 0, x + 0.3, 0.3) for x in (1, 20)),
            ],
            {None: (35, 3, 0, 1, 1), 1080: (0, 0, 0, 0, 1), 1130: (0, 3, 0, 1, 0)},
        ),
    ],
)
def test_a_length_element(defects, expected):
    assert quantities(defects, number=210, quantity=40, unit="ft") == expected


@pytest.mark.parametrize(
    ("defects", "expected"),
    [
        ([crack(2, (1, 5), (11, 5))], (1190, 10, 0, 0, 0)),  # a square foot to each foot of crack
        ([crack(2, (1, 5), (11, 5)), crack(3, (6, 1), (6, 9))], (1183, 9, 8, 0, 0)),  # the crossing is the worse one's
        ([crack(2, (1, 5), (11, 5)), patch("spall", 3, 2, 4, 5, 6)], (1187, 7, 6, 0, 0)),
        ([patch("spall", 2, x, 1, x + 0.2, 1.2) for x in (1, 1.4, 8)], (1198, 2, 0, 0, 0)),
        ([patch("spall", 3, 0, 0, 2.5, 1), patch("rust", 3, 0, 0, 2, 1)], (1197, 0, 3, 0, 0)),
    ],
)
def test_an_area_element(defects, expected):
    assert quantities(defects, number=12, quantity=1200, unit="sq ft")[None] == expected


def test_a_column_is_one_piece_at_its_worst_state():
    defects = [crack(2, (0, 0), (9, 9)), patch("spall", 3, 1, 1, 2, 2)]
    rows = quantities(defects, material="prestressed", number=204, quantity=1)
    assert rows == {None: (0, 0, 1, 0, 0), 1080: (0, 0, 1, 0, 0), 1110: (0, 0, 0, 0, 0)}


def test_metres_count_as_feet_do():
    assert quantities([crack(3, (0, 0), (8, 0))], quantity=12.2, unit="m")[None] == (9.2, 0, 3, 0, 0)  # 2.44 m


def test_nothing_is_called_sound_without_a_total_or_a_scale():
    defects = [crack(2, (0, 0), (3, 0))]
    assert quantities(defects)[None] == (None, 3, 0, 0, 0)
    assert quantities(defects, scale="px", quantity=40) == {None: (None,) * 5}


def upright(state, *xs):
    return [crack(state, (x, 0), (x, 8)) for x in xs]


WALL = {"number": 210, "quantity": 40, "unit": "ft"}
FRONT = face(upright(2, 5, 12), at=(0, 0, 0), yaw=0)


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        # The back of a wall 3 ft thick, whose map runs the other way. Both cracks go through, and are worse there.
        (face(upright(3, 35, 28), at=(0, 3, 0), yaw=180), (38, 0, 2, 0, 0)),
        # The same, with the satellite fix a metre off and the compass two degrees.
        (face(upright(3, 35, 28), at=(3.3, 4, 0), yaw=182), (38, 0, 2, 0, 0)),
        # The same with no position at all, since both maps span the wall.
        (face(upright(3, 36, 29), (42, 30)), (38, 0, 2, 0, 0)),
        # Cracks at the back's own left are at the wall's other end.
        (face(upright(3, 5, 12), at=(0, 3, 0), yaw=180), (36, 2, 2, 0, 0)),
        # A long crack that starts where the front's end is not slid onto them.
        (face([crack(3, (17, 1), (27, 1))], at=(0, 3, 0), yaw=180), (28, 2, 10, 0, 0)),
        # Higher up the same face, in photos that did not join.
        (face(upright(3, 5), (10, 8), at=(-15, 0, 20), yaw=0), (38, 1, 1, 0, 0)),
        # The wall's end is its last foot, however far the crack runs across it.
        (face([crack(3, (0, 1), (3, 1))], (3, 30), at=(20, 1.5, 0), yaw=270), (37, 2, 1, 0, 0)),
        # A short map without a position may lie anywhere, and so is added.
        (face(upright(3, 5), (10, 8)), (37, 2, 1, 0, 0)),
    ],
)
def test_a_foot_of_wall_counts_once_over_all_its_faces(other, expected):
    assert states_of(rows_of([FRONT, other], **WALL)[0]) == states_of(rows_of([other, FRONT], **WALL)[0]) == expected


@pytest.mark.parametrize(("north", "yaw"), [(8, 0), (-6, 180), (-60, 180)])
def test_the_next_girder_and_the_other_abutment_add_up(north, yaw):
    other = face(upright(2, *((5, 12) if yaw == 0 else (35, 28))), at=(0, north, 0), yaw=yaw)
    whole = rows_of([FRONT, other], quantity=80, unit="ft")[0]
    assert (whole["CS2"], whole["photographed"]) == (4, 80)


def test_photographed_is_the_length_that_a_sound_photo_shows_of_any_face():
    halves = [face([], (20, 30), at=(-10, north, 0), yaw=yaw) for north, yaw in ((0, 0), (3, 180))]
    blurred = face([], (20, 30), at=(10, 0, 0), yaw=0, is_sound=False)
    assert rows_of([*halves, blurred], **WALL)[0]["photographed"] == 20


def test_a_decks_top_and_soffit_are_one_area():
    top = face([patch("spall", 2, 0, 0, 10, 5)], at=(0, 0, 1), yaw=0, pitch=-90)
    soffit = face([patch("rust", 3, 0, 25, 4, 30)], at=(0, 0, 0), yaw=0, pitch=90)
    assert states_of(rows_of([top, soffit], quantity=1200, unit="sq ft")[0]) == (1150, 30, 20, 0, 0)


def test_a_columns_faces_are_one_piece():
    def column(east):
        sides = (0, 0, -1.5), (90, -1.5, 0), (180, 0, 1.5)
        return [face(upright(2, 1), (3, 20), at=(east + x, y, 0), yaw=yaw) for yaw, x, y in sides]

    assert states_of(rows_of(column(0) + column(15), number=205, quantity=4)[0]) == (2, 2, 0, 0, 0)
    assert rows_of([face(upright(2, 1), (3, 20))] * 3, number=205)[0]["CS2"] == 1


@pytest.mark.parametrize(
    ("xs", "fair", "poor"),
    [
        (np.arange(5, 9.1, 0.5), 0, 4),
        (np.arange(5, 13.1, 2), 8, 0),
        (np.arange(5, 30, 3.5), 0, 0),
        ([5, 5.5], 0, 0),  # a pair is no pattern
        ([5, 5.02, 5.9, 5.92], 0, 0),  # nor is one that two photos each show
    ],
)
def test_hairlines_are_rated_by_their_spacing(xs, fair, poor):
    assert states_of(rows_of([face(upright(1, *xs))], **WALL)[0]) == (40 - fair - poor, fair, poor, 0, 0)


def test_a_pattern_takes_its_area_unless_the_engineer_or_the_owners_table_says_otherwise():
    steps = np.arange(5, 15.1, 0.5)
    grid = [face([crack(1, *ends) for at in steps for ends in (((at, 5), (at, 15)), ((5, at), (15, at)))])]
    deck = {"quantity": 1200, "unit": "sq ft"}
    assert [(row["defect"], row["defect_number"], row["CS3"]) for row in rows_of(grid, **deck)] == [
        ("", None, 100),
        ("Cracking", 1130, 0),
        ("Pattern cracking", 1130, 100),
    ]
    own_table = {"reinforced": SHIPPED_TABLES["prestressed"]}
    assert rows_of(grid, stated="CS1", **deck)[0]["CS1"] == rows_of(grid, tables=own_table, **deck)[0]["CS1"] == 1200


_PLACE = st.tuples(st.integers(0, 400), st.integers(0, 300)).map(lambda at: (at[0] / 10, at[1] / 10))


@given(
    st.lists(st.tuples(st.sampled_from([1, 2, 3, 4, None]), _PLACE, _PLACE).filter(lambda c: c[1] != c[2]), max_size=6),
    st.sampled_from([("ft", 25), ("sq ft", 1200), ("each", 1)]),
)
def test_the_states_add_up_to_the_total_in_any_order(cracks, total):
    defects = [crack(*each) for each in cracks]
    rows = quantities(defects, quantity=total[1], unit=total[0])
    assert sum(rows[None]) == total[1]
    assert min(rows[None]) >= 0
    assert rows == quantities(defects[::-1], quantity=total[1], unit=total[0])


@pytest.mark.parametrize(
    ("name", "size_mm", "suggested", "asks"),
    [
        ("spall", 152.4, "CS2-CS3", "1 in (25 mm) deep"),
        ("spall", 153, "CS3", None),
        ("spall", None, "CS2-CS3", "no scale"),
        ("exposed rebar", 900, "CS2-CS3", "section"),
        ("rust", None, "CS3", None),
        ("efflorescence", 50, "CS2-CS3", "build-up"),
    ],
)
def test_an_area_is_rated_by_its_size_or_else_asked_about(name, size_mm, suggested, asks):
    states, question = SHIPPED_AREA_TABLES[name].suggest_or_ask(size_mm)
    assert (states, question is None) == (suggested, asks is None)
    assert (asks or "") in (question or "")


def test_an_area_table_can_be_replaced(tmp_path):
    (file := tmp_path / "settings.toml").write_text(
        '[area_severity.Spall]\nstates = [{name = "CS2", below_mm = 300}, {name = "CS3"}]'
    )
    tables = Settings.read(file).area_severity
    assert (tables["spall"].suggest_or_ask(200), tables["rust"]) == (("CS2", None), SHIPPED_AREA_TABLES["rust"])


@pytest.mark.parametrize(
    ("typed", "unit"),
    [("SF", "sq ft"), ("sq. ft.", "sq ft"), ("m²", "sq m"), ("LF", "ft"), ("EA", "each"), ("yd", None)],
)
def test_units_as_inspectors_type_them(typed, unit):
    assert unit_named(typed) == unit


def test_quantities_go_from_an_engineers_answers_to_the_spreadsheet(visits, tmp_path):
    def whole(*options):
        invoke("export", "quantities", tmp_path / "q.csv", "--replace", *here, *options)
        row = next(csv.DictReader((tmp_path / "q.csv").read_text(encoding="utf-8-sig").splitlines()))
        return [float(row[state]) for state in STATES]

    workspace, here = visits.workspace, ("--date", FIRST, "-w", visits.workspace.root)
    for wrong, cause in ("quantity=10", "needs its unit"), ("quantity=1,200", "thousands"), ("unit=yd", "sq ft"):
        assert cause in invoke("elements", "--element", "pier 2", wrong, *here, check=False).stderr
    invoke("elements", "--element", "pier 2", "number=210", "quantity=10", "unit=Feet", *here)
    # The cracks span 500 mm. The first 130 are in CS4, and a foot from there leaves one more to the others.
    assert whole() == [8, 1, 0, 1, 0]
    frame = crackscout.resolve_frame(workspace, visits.shots[-1].id)
    spall = crackscout.add_outline(workspace, frame, crackscout.Annotation(name="spall", xyxy=(440, 30, 540, 90)))
    assert "deep" in invoke("findings", *here).stdout
    assert whole() == [8, 0, 0, 1, 1]
    invoke("review", spall, "--severity", "CS3", "-w", workspace.root)
    assert whole() == [8, 0, 1, 1, 0]
    invoke("review", spall, "--state", "unreviewed", "-w", workspace.root)
    assert whole("--confirmed") == [8, 1, 0, 1, 0]


def test_a_prestressed_elements_number_chooses_its_table(visits):
    crackscout.set_element(visits.workspace, 1, "pier 2", {"number": 109})
    assert {row["material"] for row in crackscout.list_findings(visits.workspace)} == {"prestressed"}


def test_masonry_is_not_rated_by_concretes_widths(visits):
    crackscout.set_element(visits.workspace, 1, "pier 2", {"number": 213})
    rows = crackscout.list_findings(visits.workspace, date=FIRST)
    assert {(row["material"], row["suggested_severity"]) for row in rows} == {("masonry", None)}
