"""An element's scale, material and units reach its frames, its findings and the office."""

import shutil
from datetime import date

import pytest

import crackscout
from crackscout import CrackscoutError, find_frames, set_element
from tests.commands import invoke, invoke_json
from tests.record.walls import fly_wall
from tests.remembering import remembered_keypoints_and_bundles
from tests.sync.conversation import Conversation, joined

DAY, NEXT_YEAR = date(2026, 5, 4), date(2027, 5, 4)


@pytest.fixture(scope="module")
def flown(tmp_path_factory):
    """A workspace with one photo each of two elements, and other photos."""
    root = tmp_path_factory.mktemp("flown")
    photos = [photo.path for seed in (0, 1, 2) for photo in fly_wall(root / str(seed), seed)[:5:4]]
    workspace = crackscout.Workspace(root / "workspace")
    with remembered_keypoints_and_bundles():
        for photo, element in zip(photos[:4:2], ("Pier 3", "deck"), strict=True):
            crackscout.scan(workspace, photo, site="Mill", date=DAY, tags={"element": element})
        crackscout.list_findings(workspace)
        workspace.checkpoint()
        yield workspace, photos[4:]


@pytest.fixture
def field(flown, tmp_path):
    return crackscout.Workspace(shutil.copytree(flown[0].root, tmp_path / "field"))


@pytest.fixture
def later(flown):
    return flown[1]


def number(workspace, site="Mill", day=DAY):
    return crackscout.one_inspection(workspace, site, day)[0]


def shown(workspace, **options):
    rows = crackscout.list_findings(workspace, **options) + crackscout.list_findings(
        workspace, doubtful=True, **options
    )
    return {(row["element"], row["unit"], row["material"]) for row in rows}


def length_of(workspace, element):
    return max(row["length"] or 0 for row in crackscout.list_findings(workspace) if row["element"] == element)


def in_force(workspace, *where):
    return {row["name"]: row["in_force"] for row in crackscout.list_elements(workspace, number(workspace, *where))}


def test_each_element_has_its_own_values_over_the_whole_sites(field, tmp_path):
    pier_px, deck_px = length_of(field, "Pier 3"), length_of(field, "deck")
    set_element(field, 1, "pier  3", {"mm_per_px": 0.5, "material": "prestressed", "units": "us"})
    assert shown(field) == {("Pier 3", "in", "prestressed"), ("deck", "px", "reinforced")}
    assert length_of(field, "Pier 3") == pytest.approx(pier_px * 0.5 / 25.4, rel=1e-3)
    set_element(field, 1, "", {"mm_per_px": 0.1})
    assert length_of(field, "deck") == pytest.approx(deck_px * 0.1, rel=1e-3)
    assert shown(field, units="metric") == {("Pier 3", "mm", "prestressed"), ("deck", "mm", "reinforced")}
    crackscout.export_findings(field, "html", report := tmp_path / "report.html")
    assert all(unit in report.read_text(encoding="utf-8") for unit in (" in (", " mm ("))

    set_element(field, 1, "Pier 3", {"standoff_m": 2})  # it replaces its own mm_per_px, and hides the site's
    assert crackscout.list_elements(field, 1)[0]["without_scale"] == {"the focal length is unknown": 1}
    set_element(field, 1, "Pier 3", {"standoff_m": None, "units": None})
    assert length_of(field, "Pier 3") == pytest.approx(pier_px * 0.1, rel=1e-3)


def test_later_frames_take_them_but_the_next_visit_gets_no_scale(field, later):
    set_element(field, 1, "deck", {"mm_per_px": 0.5, "material": "prestressed"})
    report = crackscout.scan(field, later[0], site="Mill", date=DAY, tags={"element": "Deck"})
    assert list(report.too_coarse.values()) == [(0.75, 0.1016)]
    assert ("Deck", "mm", "prestressed") in shown(field)
    crackscout.scan(field, later[1], site="Mill", date=NEXT_YEAR, tags={"element": "deck"})
    assert shown(field, date=NEXT_YEAR) == {("deck", "px", "prestressed")}
    crackscout.forget(field, "Mill", DAY)
    assert in_force(field, "Mill", NEXT_YEAR)["deck"] == {"material": "prestressed"}


def test_masonry_is_not_rated_by_the_widths_of_concrete(field):
    set_element(field, 1, "", {"mm_per_px": 0.5})
    set_element(field, 1, "deck", {"material": "masonry"})
    rated = {(row["material"], bool(row["severity"])) for row in crackscout.list_findings(field)}
    assert rated == {("masonry", False), ("reinforced", True)}


def test_a_frames_own_tag_stands_until_it_is_replaced(field):
    here, deck_px = ("-w", field.root), length_of(field, "deck")
    crackscout.tag_frames(field, find_frames(field), {"mm_per_px": "0.2"})
    said = invoke("elements", "mm_per_px=0,4", "--element", "deck", *here)
    assert "own tags of 1 frame override this" in said.stderr
    assert length_of(field, "deck") == pytest.approx(deck_px * 0.2, rel=1e-3)
    rows = invoke_json("elements", "mm_per_px=0,4", "--element", "deck", "--replace", *here)
    assert [(row["name"], row["own_tags"].get("mm_per_px")) for row in rows] == [("", 1), ("deck", None), ("Pier 3", 1)]
    assert length_of(field, "deck") == pytest.approx(deck_px * 0.4, rel=1e-3)


@pytest.mark.parametrize(
    ("values", "problem"),
    [
        ({"mm_per_px": 0}, "above zero"),
        ({"standoff_m": 1e300}, "standoff_m: input should be less"),
        ({"mm_per_px": 1, "standoff_m": 1}, "not both"),
        ({"material": "cheese"}, "must be one of"),
        ({"material": "asphalt", "units": "cubits"}, "'metric' or 'us'"),
        ({"colour": "red"}, "no 'colour'"),
    ],
)
def test_a_value_that_makes_no_sense_is_refused_with_the_rest(field, values, problem):
    with pytest.raises(CrackscoutError, match=problem):
        set_element(field, 1, "deck", values)
    assert in_force(field)["deck"] == {}


def test_they_reach_the_office_without_an_original_and_the_offices_word_stands(field, workspace, later):
    device = joined(workspace, field.root, settings="[sync]\noriginals_per_inspection = 0")
    set_element(device, 1, "deck", {"mm_per_px": 0.5, "material": "prestressed", "units": "us"})
    crackscout.list_findings(device)
    assert not Conversation(device, workspace).finish().order("original")
    assert shown(workspace) == shown(device) == {("deck", "in", "prestressed"), ("Pier 3", "px", "reinforced")}

    set_element(workspace, number(workspace), "deck", {"material": "reinforced"})
    set_element(device, 1, "deck", {"material": "asphalt", "units": "metric"})
    crackscout.scan(device, later[0], site="Mill", date=DAY, tags={"element": "Deck"})
    Conversation(device, workspace).finish()
    assert shown(workspace) >= {("deck", "mm", "reinforced"), ("Deck", "mm", "reinforced")}
    [words] = crackscout.list_elements(workspace, number(workspace))[1]["overruled"]
    assert words.endswith("gave material 'asphalt'")


def test_one_crews_scale_does_not_measure_anothers_photos(field, workspace, later, tmp_path):
    first, second = joined(workspace, field.root), joined(workspace, tmp_path / "second", "second")
    set_element(first, 1, "", {"mm_per_px": 0.5, "material": "prestressed"})
    crackscout.scan(second, later[0], site="Mill", date=DAY, tags={"element": "soffit"})
    for device in first, second:
        Conversation(device, workspace).finish()
    assert shown(workspace) >= {("deck", "mm", "prestressed"), ("soffit", "px", "prestressed")}


@pytest.mark.parametrize("steps", ["set sync move", "set move", "sync rename set"])
def test_they_follow_an_inspection_that_is_moved_whole(field, workspace, steps):
    device, values = joined(workspace, field.root), {"material": "prestressed", "mm_per_px": 0.5}
    actions = {
        "set": lambda: set_element(device, 1, "deck", values),
        "sync": lambda: Conversation(device, workspace).finish(),
        "move": lambda: crackscout.move_frames(device, find_frames(device), "Mill Bridge", NEXT_YEAR),
        "rename": lambda: crackscout.move_frames(workspace, find_frames(workspace), "Mill Bridge", NEXT_YEAR),
    }
    for step in *steps.split(), "sync":
        actions[step]()
    assert in_force(workspace, "Mill Bridge", NEXT_YEAR)["deck"] == values
    assert ("deck", "mm", "prestressed") in shown(device)


def test_they_stay_when_only_some_frames_leave(field):
    set_element(field, 1, "", {"mm_per_px": 0.5})
    crackscout.move_frames(field, find_frames(field)[:1], "Quay")
    assert in_force(field, "Quay")[""] == {}
    crackscout.forget(field, "Quay")
    assert in_force(field)[""] == {"mm_per_px": 0.5}
