"""A road's sections, distresses and changes as headings and rows of words, for the terminal, the app and the report."""

from collections.abc import Sequence
from typing import NamedTuple

from crackscout_edge.reports.road_rows import DistressRow, SectionChange, SectionRow
from crackscout_edge.reports.road_words import amount_words, chainage_words, distance_words, unit_of
from crackscout_edge.roads.distresses import Quantity
from crackscout_edge.roads.lanes import Lane
from crackscout_edge.roads.sections import RATINGS, RoadSurvey
from crackscout_edge.system.settings import Units

# Each with the quantity that it gives, and the one that counts them.
COLUMNS: dict[str, tuple[Quantity, Quantity | None]] = {
    "Fatigue": ("fatigue_m2", None),
    "Wheel path": ("longitudinal_wheel_path_m", None),
    "Other long.": ("longitudinal_non_wheel_path_m", None),
    "Transverse": ("transverse_m", "transverse_count"),
    "Patches": ("patch_m2", "patch_count"),
    "Potholes": ("pothole_m2", "pothole_count"),
}


class Listing(NamedTuple):
    headings: list[str]
    rows: list[list[str]]


def quantity_headings(units: Units) -> list[str]:
    return [f"{title}, {unit_of(size, units)[0]}" for title, (size, _) in COLUMNS.items()]


def quantity_cells(amounts: dict[Quantity, float], units: Units) -> list[str]:
    """Returns each column's size, followed by its number in brackets."""
    return [
        amount_words(size, amounts[size], units) + (f" ({amounts[count]:,.0f})" if count and amounts[count] else "")
        for size, count in COLUMNS.values()
    ]


def _places(rows: Sequence[SectionRow | SectionChange | DistressRow], units: Units) -> Listing:
    """Returns the lane, if there are several, and the chainages."""
    lanes = [str(Lane(row["direction"], row["lane"])) for row in rows]
    first = 0 if len(set(lanes)) > 1 else 1
    return Listing(
        ["Direction", "From", "To"][first:],
        [
            [lane, chainage_words(row["from_m"], units), chainage_words(row["to_m"], units)][first:]
            for lane, row in zip(lanes, rows, strict=True)
        ],
    )


def _beside(left: Listing, headings: list[str], rows: Sequence[list[str]]) -> Listing:
    return Listing(left.headings + headings, [one + other for one, other in zip(left.rows, rows, strict=True)])


def _percent(row: SectionRow) -> str:
    return "-" if row["cracking_percent"] is None else f"{row['cracking_percent']:.1f}%"


def section_listing(rows: Sequence[SectionRow], units: Units) -> Listing:
    cells = [[row["rating"], _percent(row), *quantity_cells(row["quantities"], units)] for row in rows]
    return _beside(_places(rows, units), ["Condition", "Cracking", *quantity_headings(units)], cells)


def distress_listing(rows: Sequence[DistressRow], units: Units) -> Listing:
    def size(row: DistressRow) -> str:
        name, value = ("length_m", row["length_m"]) if row["length_m"] else ("area_m2", row["area_m2"])
        return f"{amount_words(name, value, units)} {unit_of(name, units)[0]}" if value else "-"

    cells = [
        [
            row["class"],
            size(row),
            row["severity"],
            row["side"] or "-",
            row["id"],
            row["state"],
            row["not_counted"] or "",
        ]
        for row in rows
    ]
    return _beside(_places(rows, units), ["Distress", "Size", "Severity", "Side", "Id", "State", "Not counted"], cells)


def change_listing(rows: Sequence[SectionChange], units: Units) -> Listing:
    def gain(row: SectionChange, name: Quantity) -> str:
        amount = row["after"]["quantities"][name] - row["before"]["quantities"][name]
        if abs(amount) < 0.005 or row["change"] == "not compared":
            return "-"
        return ("-" if amount < 0 else "+") + amount_words(name, abs(amount), units)

    names = [count if count == "pothole_count" else size for size, count in COLUMNS.values()]
    cells = [
        [
            row["change"],
            *(f"{side['rating']}, {_percent(side)}".removesuffix(", -") for side in (row["before"], row["after"])),
            *(gain(row, name) for name in names),
        ]
        for row in rows
    ]
    return _beside(
        _places(rows, units), ["Change", "Before", "After", *quantity_headings(units)[:-1], "Potholes"], cells
    )


def condition_words(road: RoadSurvey) -> str:
    """Returns the length of lane that has each rating."""
    lengths = {
        rating: sum(item.to_m - item.from_m for item in road.sections if item.rating == rating) for rating in RATINGS
    }
    return ", ".join(f"{distance_words(metres, road.units)} {rating}" for rating, metres in lengths.items() if metres)


def road_caveats(road: RoadSurvey) -> list[str]:
    """Returns, in words, each reason why the sections may not hold all that the frames show."""
    words = [
        f"Frames that give no lengths or areas, as {why}: {number:,}." for why, number in road.without_ground.items()
    ]
    if not road.sections:
        lack = "lies along the alignment" if road.is_imported else "has a position, or the camera never moves"
        return [f"There are no sections, since no frame {lack}.", *words]
    if road.frames_off_alignment:
        words.append(
            f"Frames that have no position or lie off the alignment: {road.frames_off_alignment:,}. "
            f"Findings that are in no section for that: {len(road.unplaced):,}."
        )
    return words
