"""What a report says of one finding: its row in a table, and the facts below its picture."""

from crackscout_edge.reports.rows import file_name
from crackscout_edge.reports.units import exact_width_words, size_words, width_words
from crackscout_edge.survey.finding import Finding
from crackscout_edge.system.settings import Units


def width_cell(finding: Finding, units: Units) -> str:
    if gauged := finding.gauged_width_mm:
        return exact_width_words(gauged, units) + " (gauged)"
    return width_words(finding.measures.max_width, finding.measures.unit, units) if finding.measures.length else ""


def cells_of(finding: Finding, units: Units) -> dict[str, object]:
    """Returns a finding as a row of its element's table."""
    spans = finding.severity != finding.counted_severity and finding.counted_severity
    return {
        "id": finding.site_id,
        "name": finding.name,
        "state": (finding.counted_severity or finding.severity or "-") + "*" * bool(spans),
        "width": width_cell(finding, units),
        "size": size_words(finding, units),
        "is_reviewed": finding.state == "confirmed",
    }


def facts_of(finding: Finding, units: Units, where: str | None) -> list[tuple[str, str]]:
    """Returns the facts below a finding's picture, as headings with their words."""
    measures, position, gauged, views = finding.measures, finding.position, finding.gauged_width_mm, finding.views
    severity = f"{finding.suggested_severity} (suggested)" if finding.suggested_severity else "not rated"
    if finding.stated_severity:
        severity = f"{finding.stated_severity} (set by the reviewer)"
    shape = [finding.orientation and f"{finding.orientation} in the photo", "branched" if finding.branches else None]
    is_line = measures.length is not None
    facts = {
        "Severity": severity,
        "To settle": finding.question,
        "Gauged width": exact_width_words(gauged, units) if gauged else None,
        "Width at the chosen place" if measures.width_was_moved else "Greatest width": (
            width_words(measures.max_width, measures.unit, units) if is_line else None
        ),
        "Mean width": width_words(measures.mean_width, measures.unit, units) if measures.mean_width else None,
        "Length" if is_line else "Area" if measures.area else "Size": ", ".join(
            filter(None, [size_words(finding, units), *shape])
        ),
        "Chainage" if finding.chainage else "Map": where,
        "Scale": measures.scale_source or "none known",
        f"Position of the {position.of if position else ''}": position and f"{position.lat:.6f}, {position.lon:.6f}",
        "Photo": file_name(finding.best_view.path) + (f", best of {views} views" if views > 1 else ""),
    }
    return [(heading, value) for heading, value in facts.items() if value]
