"""Sites and their dated visits."""

from datetime import date

from crackscout_edge.survey.inspection import Inspection
from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.workspace.workspace import Workspace


def unnamed_site(family: str) -> str:
    return f"unnamed {family}"


def family_of_site(workspace: Workspace, site: str) -> str | None:
    family: str | None = workspace.value("select family from sites where name = ?", site.strip())
    return family


def ensure_inspection(workspace: Workspace, inspection: Inspection) -> int:
    with workspace.writing():
        workspace.sql("insert or ignore into sites values (?, ?)", inspection.site, inspection.family)
        site, family = workspace.sql("select name, family from sites where name = ?", inspection.site).fetchone()
        if family != inspection.family:
            raise CrackscoutError(f"the site {site!r} uses the {family} model, not {inspection.family}")
        day = inspection.date.isoformat()
        workspace.sql("insert or ignore into inspections (site, date) values (?, ?)", site, day)
        return int(workspace.value("select id from inspections where site = ? and date = ?", site, day))


def list_inspections(workspace: Workspace) -> dict[int, Inspection]:
    """Those that hold a frame, oldest first."""
    rows = workspace.sql(
        """select inspections.id, site, family, date from inspections join sites on site = sites.name
        where exists (select 1 from frames where inspection_id = inspections.id) order by date, site"""
    )
    return {number: Inspection(site=site, family=family, date=day) for number, site, family, day in rows}


def select_inspections(workspace: Workspace, site: str | None = None, day: date | None = None) -> dict[int, Inspection]:
    everything = list_inspections(workspace)
    chosen = {
        number: inspection
        for number, inspection in everything.items()
        if (site is None or inspection.site.casefold() == site.strip().casefold()) and day in (None, inspection.date)
    }
    if not chosen and (site or day):
        raise CrackscoutError(f"no inspection matches; the workspace holds {_describe(everything) or 'none'}")
    return chosen


def one_inspection(workspace: Workspace, site: str | None = None, day: date | None = None) -> tuple[int, Inspection]:
    chosen = select_inspections(workspace, site, day)
    if not chosen:
        raise CrackscoutError("the workspace holds no frames yet")
    if len(chosen) > 1:
        raise CrackscoutError(f"choose one inspection with --site and --date: {_describe(chosen)}")
    return next(iter(chosen.items()))


def _describe(inspections: dict[int, Inspection]) -> str:
    return ", ".join(f"{item.site!r} on {item.date}" for item in list(inspections.values())[-12:])
