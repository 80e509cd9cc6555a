"""What a report says of the inspection as a whole: its summary, its remarks on quantities, and its method."""

from collections import Counter
from collections.abc import Sequence
from importlib.metadata import version

from crackscout_edge.mapping.changes import ORDER
from crackscout_edge.mapping.quantities import QuantityRow
from crackscout_edge.reports.contents import Report
from crackscout_edge.reports.finding_text import width_cell
from crackscout_edge.reports.units import exact_width_words, length_words, size_words, tally_words
from crackscout_edge.system.settings import Units
from crackscout_edge.system.severity import AreaTable, SeverityTable

_FIRST_NAMED = 3
_NO_BREAK = "\N{NO-BREAK SPACE}"


def summary_of(report: Report) -> list[tuple[str, str]]:
    """Returns the cover's summary as headings with their words."""
    survey, findings, units = report.survey, report.findings, report.survey.report_units
    lengths = Counter[str]()
    for finding in findings:
        lengths[finding.measures.unit] += round(finding.measures.length or 0)
    total = " and ".join(length_words(length, unit, units) for unit, length in sorted(lengths.items()) if length)
    by_state = sorted(findings, key=lambda item: -(item.condition_state or 0))
    worst = [
        f"{report.numbers[item.id]}: {item.name}{f' in {item.element}' * bool(item.element)}, {item.counted_severity}, "
        + (
            width_cell(item, survey.units_of(item)).partition(" (")[0] + " wide"
            if item.measures.max_width
            else size_words(item, survey.units_of(item))
        )
        for item in by_state[:_FIRST_NAMED]
        if (item.condition_state or 0) > 1
    ]
    kinds = sorted((change.kind for change in (*report.changes.values(), *report.unlisted)), key=ORDER.index)
    left_out = sum(item.state == "unreviewed" and item.id not in report.numbers for item in survey.findings)
    by_name = Counter(finding.name for finding in findings)
    lines = {
        "Findings": f"{len(findings):,}"
        + f" ({', '.join(f'{name}: {count:,}' for name, count in sorted(by_name.items()))})" * bool(findings),
        "Condition": not report.chapter
        and findings
        and tally_words(item.counted_severity or "undecided" for item in by_state),
        "Worst": "\n".join(f"No. {words}" for words in worst),
        "Crack length": total,
        "Left out": left_out and f"{left_out:,} more that nobody has reviewed",
        "Not assessed": survey.not_assessed
        and f"{len(survey.not_assessed):,} of the photos, which are named at the end",
        f"Since {report.comparison.previous.day if report.comparison else ''}": report.comparison
        and tally_words(kinds),
    }
    return [
        (heading.replace(" ", _NO_BREAK), value) for heading, value in lines.items() if isinstance(value, str) and value
    ]


def quantity_remarks(elements: Sequence[QuantityRow]) -> list[str]:
    """Returns what a reader must know in order not to take the quantities for more than they are."""
    remarks = []
    if any(
        row["total"] and row["CS1"] is not None and (row["photographed"] or 0) < 0.95 * row["total"] for row in elements
    ):
        remarks.append("What was not photographed is counted in CS1, and was not inspected.")
    if any(row["total"] is None for row in elements):
        remarks.append("Where an element's total is not given, its quantity in CS1 is not known.")
    if lacking := sum(row["without_scale"] for row in elements):
        remarks.append(f"Findings whose photos have no scale are not counted: {lacking:,}.")
    return remarks


def method_of(report: Report) -> list[tuple[str, str]]:
    """Returns what was read, what was left out and by which model, as headings with their words."""
    survey, releases = report.survey, {None: "", 0: " seed"}
    states = Counter(item.state for item in survey.findings if item.id not in report.numbers)
    models = ", ".join(
        f"{survey.inspection.family}{releases.get(release, f' release {release}')} ({key:.12})"
        for key, release in survey.models.items()
    )
    left_out = {
        "rejected": states["rejected"],
        "not reviewed": states["unreviewed"],
        "doubtful, which the model takes for no defect": len(survey.doubtful),
        "that most views of the same place do not show": len(survey.outvoted),
    }
    return [
        ("Photos", f"{survey.frames:,} read; {len(survey.not_assessed):,} could not be assessed"),
        (
            f"Left{_NO_BREAK}out",
            "; ".join(f"{count:,} {words}" for words, count in left_out.items() if count) or "nothing",
        ),
        ("Model", f"{models or 'none'}, in crackscout {version('crackscout')}"),
    ]


def table_words(report: Report) -> list[str]:
    """Returns a sentence for each table that the findings were rated by."""
    survey, units = report.survey, report.survey.report_units
    words = [
        f"Cracks, by {table.width} width ({name}; {table.source}): {_limits(table, units)}."
        for name, table in survey.tables.items()
    ]
    for name, areas in survey.area_tables.items():
        asked = f" {areas.question} If so, {areas.if_yes}." * bool(areas.question)
        measure = ", by its longer side" * bool(areas.states[1:])
        words.append(f"{name.capitalize()}{measure} ({areas.source}): {_limits(areas, units)}.{asked}")
    return words


def _limits(table: SeverityTable | AreaTable, units: Units) -> str:
    limited = [
        f"{state.name} {'below' if state.below_mm else 'up to'} {exact_width_words(state.limit_mm, units)}"
        for state in table.states[:-1]
    ]
    return ", ".join([*limited, table.states[-1].name + " above that" * bool(limited)])
