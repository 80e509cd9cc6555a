"""The fields of a site and of its reports that people set, as a statement holds them."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field
from typing_extensions import TypedDict

from crackscout_edge.survey.inspection import Inspection
from crackscout_edge.survey.statements import Edit

LONGEST_NAME, LONGEST_TEXT = 300, 20_000
_Name = Annotated[str, Field(max_length=LONGEST_NAME)]
_Text = Annotated[str, Field(max_length=LONGEST_TEXT)]
_LatLon = tuple[Annotated[float, Field(ge=-90, le=90)], Annotated[float, Field(ge=-180, le=180)]]


def _has_length(points: tuple[_LatLon, ...]) -> tuple[_LatLon, ...]:
    if len(set(points)) == 1:
        raise ValueError("an alignment needs two different points")
    return points


Line = Annotated[tuple[_LatLon, ...], AfterValidator(_has_length)]
Chainage = Annotated[float, Field(ge=0, le=1e7)]
SectionLength = Annotated[float, Field(ge=5, le=10_000)]


class _ReportValues(TypedDict, total=False):
    client: _Name
    structure_number: _Name
    inspector: _Name
    summary: _Text
    recommendations: _Text


class SiteValues(_ReportValues, total=False):
    """A report's fields belong to one inspection, and a road's to the whole site."""

    line: Line
    start_m: Chainage
    section_m: SectionLength


REPORT_FIELDS = frozenset(_ReportValues.__annotations__)


class SiteEdit(Edit):
    kind: Literal["site"] = "site"
    inspection: Inspection
    values: SiteValues
