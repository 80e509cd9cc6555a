"""Sites and their dated visits."""

from collections.abc import Mapping
from datetime import date

from crackscout_edge.survey.inspection import Inspection, site_key
from crackscout_edge.system.dates import UNDATED
from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.workspace.workspace import Workspace


def unnamed_site(family: str) -> str:
    return f"unnamed {family}"


def family_of_site(workspace: Workspace, site: str) -> str | None:
    return workspace.value("select family from sites where key = ?", site_key(site))


def check_site_name(site: str | None) -> None:
    if site is not None and not 0 < len(site.strip()) <= 200:
        raise CrackscoutError("a site's name has 1 to 200 characters")


def find_inspection(workspace: Workspace, inspection_id: int) -> Inspection | None:
    query = "select site, family, date from inspections join sites on sites.name = site where id = ?"
    row = workspace.sql(query, inspection_id).fetchone()
    return row and Inspection(site=row[0], family=row[1], date=row[2])


def ensure_inspection(workspace: Workspace, inspection: Inspection) -> int:
    with workspace.writing():
        key = site_key(inspection.site)  # the first spelling stays
        workspace.sql("insert or ignore into sites values (?, ?, ?)", inspection.site, inspection.family, key)
        site, family = workspace.sql("select name, family from sites where key = ?", key).fetchone()
        if family != inspection.family:
            raise CrackscoutError(f"the site {site!r} uses the {family} model, not {inspection.family}")
        day = inspection.date.isoformat()
        workspace.sql("insert or ignore into inspections (site, date) values (?, ?)", site, day)
        return int(workspace.value("select id from inspections where site = ? and date = ?", site, day))


def list_inspections(workspace: Workspace) -> dict[int, Inspection]:
    """Lists those that hold a frame, oldest first."""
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
        if (site is None or site_key(inspection.site) == site_key(site)) and day in (None, inspection.date)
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


def latest_inspection(workspace: Workspace, site: str | None = None, day: date | None = None) -> tuple[int, Inspection]:
    """Returns what `one_inspection` does, or where one site has several its latest."""
    chosen = select_inspections(workspace, site, day)
    is_one_site = len({inspection.site for inspection in chosen.values()}) == 1
    return list(chosen.items())[-1] if is_one_site else one_inspection(workspace, site, day)


def previous_inspection(workspace: Workspace, inspection_id: int) -> int | None:
    """Returns the same site's last visit before this one. An undated one is before nothing."""
    return workspace.value(
        """select earlier.id from inspections as earlier join inspections as this using (site)
        where this.id = ? and earlier.date < this.date and earlier.date != ?
        and exists (select 1 from frames where inspection_id = earlier.id) order by earlier.date desc limit 1""",
        *(inspection_id, UNDATED.isoformat()),
    )


def _describe(inspections: dict[int, Inspection]) -> str:
    return ", ".join(f"{item.site!r} on {item.day}" for item in list(inspections.values())[-12:])


def save_unreadable(workspace: Workspace, inspection: Inspection, reasons: Mapping[str, str]) -> None:
    """Records, by path, the files of an inspection that could not be read."""
    number = ensure_inspection(workspace, inspection)
    workspace.sql_many(
        "insert or replace into unreadable values (?, ?, ?)", [(number, *row) for row in reasons.items()]
    )
