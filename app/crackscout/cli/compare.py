from collections.abc import Mapping
from typing import Any

import crackscout
from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Date, Folder, Site, UnitSystem, open_workspace
from crackscout.cli.output import print_json, print_table, progress_display, say
from crackscout.phrases import describe_tally


def run(
    site: Site = None,
    date: Date = None,
    units: UnitSystem = None,
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """List what is new or has grown since the previous inspection, and carry its review over."""
    store = open_workspace(workspace)
    if crackscout.latest_inspection(store, site, date)[1].family == "road":
        _compare_sections(store, site, date, units, as_json)
        return
    with progress_display() as progress:
        rows = crackscout.list_changes(store, site=site, date=date, units=units, progress=progress)
    if as_json:
        print_json(*rows)
        return
    tally = describe_tally(row["change"] for row in rows)
    say(f"{rows[0]['site']}, {rows[0]['date']} against {rows[0]['previous_date']}: {tally}" if rows else "No findings.")
    print_table(
        ["id", "class", "change", "length or area", "width", "state", "element", "why"],
        (
            [
                *(row["id"], row["class"], row["change"]),
                _interval(row, "length") or _interval(row, "area", "²"),
                *(_interval(row, "width"), row["state"], row["element"], row["reason"]),
            ]
            for row in rows
        ),
    )


def _compare_sections(store: "crackscout.Workspace", site: Site, date: Date, units: UnitSystem, as_json: bool) -> None:
    from crackscout_edge.reports.road_listings import change_listing

    with progress_display() as progress:
        rows = crackscout.compare_sections(store, site=site, date=date, progress=progress)
    if as_json:
        print_json(*rows)
        return
    before, after = rows[0]["before"], rows[0]["after"]
    say(f"{after['site']}, {after['date']} against {before['date']}: {describe_tally(row['change'] for row in rows)}")
    print_table(*change_listing(rows, units or store.settings.units))


def _interval(row: Mapping[str, Any], measure: str, power: str = "") -> str | None:
    best, low, high = (row[f"{measure}_change{end}"] for end in ("", "_low", "_high"))
    return None if best is None else f"{best:+g} {row['unit']}{power} ({low:+g} to {high:+g})"
