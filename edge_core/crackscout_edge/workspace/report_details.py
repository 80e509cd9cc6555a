"""What a report says besides its findings: who it is from and for, and the engineer's own words."""

import base64
import io
from collections.abc import Mapping
from typing import Any, cast

import PIL.Image
import PIL.ImageOps
from typing_extensions import TypedDict

from crackscout_edge.ingest.pixels import read_header
from crackscout_edge.system.errors import BadContentError, CrackscoutError
from crackscout_edge.workspace.site_statements import site_values, state_site_values
from crackscout_edge.workspace.site_values import LONGEST_NAME, LONGEST_TEXT
from crackscout_edge.workspace.workspace import Workspace

_OF_THE_WORKSPACE, _OF_THE_SITE = ("company", "logo"), ("client", "structure_number")
_LONGEST = dict.fromkeys(("summary", "recommendations"), LONGEST_TEXT)
_LOGO_PX, _LARGEST_LOGO_BYTES = 600, 20 << 20


class ReportDetails(TypedDict, total=False):
    """An empty value removes one."""

    company: str  # this and the logo hold for the whole workspace
    logo: bytes  # a picture file's content
    client: str  # this and the number are taken up by the site's later inspections
    structure_number: str
    inspector: str
    summary: str
    recommendations: str


def report_details(workspace: Workspace, inspection_id: int) -> ReportDetails:
    """Returns what an inspection's reports say besides their findings."""
    details: dict[str, Any] = {name: workspace.fact(f"report {name}") for name in _OF_THE_WORKSPACE}
    visits = "select id from inspections where site = (select site from inspections where id = ?) order by date"
    for number in workspace.column(visits, inspection_id):
        details |= {name: value for name, value in site_values(workspace, number).items() if name in _OF_THE_SITE}
    details |= site_values(workspace, inspection_id)
    details["logo"] = base64.b64decode(details["logo"] or "")
    return cast(ReportDetails, {name: details[name] for name in ReportDetails.__annotations__ if details.get(name)})


def set_report_details(workspace: Workspace, inspection_id: int, details: ReportDetails) -> None:
    """Sets these details, all or none, and leaves the others as they are."""
    given: Mapping[str, Any] = details
    with workspace.writing():
        stated = {}
        for name, value in given.items():
            if name not in ReportDetails.__annotations__:
                raise CrackscoutError(f"a report has {', '.join(ReportDetails.__annotations__)}, and no {name!r}")
            text = _as_logo(value) if name == "logo" and value else (value or "").strip()
            if name != "logo" and len(text) > (longest := _LONGEST.get(name, LONGEST_NAME)):
                raise CrackscoutError(f"the {name.replace('_', ' ')} has at most {longest:,} characters")
            if name in _OF_THE_WORKSPACE:
                workspace.set_fact(f"report {name}", text)
            else:
                stated[name] = text
        state_site_values(workspace, inspection_id, stated)


def hand_on_details(workspace: Workspace, inspection_id: int) -> None:
    """Gives a site's other inspections what they only take over from this one, before it is forgotten."""
    others = """select distinct inspection_id from frames join inspections on inspections.id = inspection_id
        where site = (select site from inspections where id = ?1) and inspection_id != ?1"""
    given = site_values(workspace, inspection_id).keys() & _OF_THE_SITE
    for number in workspace.column(others, inspection_id):
        details: Mapping[str, Any] = report_details(workspace, number)
        taken_over = (given & details.keys()) - site_values(workspace, number).keys()
        state_site_values(workspace, number, {name: details[name] for name in taken_over})


def _as_logo(content: bytes) -> str:
    """Returns a small PNG, in base64. It keeps the transparency, which the photos' decoder would turn black."""
    try:
        if len(content) > _LARGEST_LOGO_BYTES:
            raise BadContentError(f"it is over {_LARGEST_LOGO_BYTES >> 20} MB")
        read_header(content)
        logo = PIL.ImageOps.exif_transpose(PIL.Image.open(io.BytesIO(content))).convert("RGBA")
    except (BadContentError, OSError) as error:
        raise BadContentError(f"the logo cannot be used: {error}") from error
    logo.thumbnail((_LOGO_PX, _LOGO_PX))
    logo.save(png := io.BytesIO(), "PNG")
    return base64.b64encode(png.getvalue()).decode()
