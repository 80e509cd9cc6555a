"""Cases worked by hand. Every size is in feet, on a face that is photographed whole."""

import csv
from types import SimpleNamespace

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

import crackscout
from crackscout_edge.mapping.crack_map import CrackMap, MappedFinding
from crackscout_edge.mapping.placement import Placement
from crackscout_edge.mapping.quantities import list_quantities
from crackscout_edge.mapping.surface import Surface
from crackscout_edge.survey.elements import Elements, ElementStatement
from crackscout_edge.survey.standard_elements import unit_named
from crackscout_edge.survey.statements import Statement
from crackscout_edge.system.settings import Settings
from crackscout_edge.system.severity import SHIPPED_AREA_TABLES
from tests.commands import invoke
from tests.visits import FIRST

FOOT = 304.8
STATES = "CS1", "CS2", "CS3", "CS4", "undecided"


def crack(state, *points):
    return "crack", state, shapely.LineString(np.array(points) * FOOT)


def patch(name, state, *xyxy):
    return name, state, shapely.box(*np.array(xyxy) * FOOT)


def quantities(defects, scale="mm", material="reinforced", **values):
    """Returns each row's five states, by its defect's number. The face is 40 ft by 30."""
    placement = Placement((40, 30), np.array([[25, 0, 20], [0, 25, 15], [0, 0, 1 / FOOT]]) * FOOT, 0, 1)
    surface = Surface(1, "Pier", scale, None, False, False, {"a": placement}, {}, frozenset())
    found = [
        MappedFinding(0, SimpleNamespace(name=name, kind=name, condition_state=state, material=material), {1: shape})
        for name, state, shape in defects
    ]
    said = ElementStatement("pier", "", Statement("", 0, "", "", values, frozenset(), 0))
    crack_map = CrackMap(SimpleNamespace(site="Mill", day="2026-05-01"), [surface], found, {1: "us"})
    rows = list_quantities(crack_map, Elements([said]), "us", SHIPPED_AREA_TABLES)
    return {row["defect_number"]: tuple(row[state] for state in STATES) for row in rows}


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
