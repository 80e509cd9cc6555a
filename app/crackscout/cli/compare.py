import crackscout
from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Date, Folder, Site, UnitSystem, open_workspace
from crackscout.cli.output import print_json, print_table, progress_display, say


def run(
    site: Site = None,
    date: Date = None,
    units: UnitSystem = None,
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """List what is new or has grown since the previous inspection, and carry its review over."""
    store = open_workspace(workspace)
    is_road = crackscout.latest_inspection(store, site, date)[1].family == "road"
    (_compare_sections if is_road else _compare_findings)(store, site, date, units, as_json)


def _compare_findings(store: "crackscout.Workspace", site: Site, date: Date, units: UnitSystem, as_json: bool) -> None:
    from crackscout_edge.reports.change_rows import size_change_words, width_change_words
    from crackscout_edge.reports.units import tally_words

    with progress_display() as progress:
        if as_json:
            print_json(*crackscout.list_changes(store, site=site, date=date, units=units, progress=progress))
            return
        comparison = crackscout.compare_visits(store, site=site, date=date, progress=progress)
    tally = tally_words(change.kind for change in comparison.changes) if comparison.changes else "no findings"
    say(f"{comparison.inspection} against {comparison.previous.day}: {tally}")
    rows = (
        [
            *(change.id, change.finding.name, change.kind),
            size_change_words(change, own_units) or None,
            width_change_words(change.width, change.unit, own_units) or None,
            *(change.later and change.later.state, change.finding.element, change.reason),
        ]
        for change in comparison.changes
        for own_units in [units or comparison.units_of(change)]
    )
    print_table(["id", "class", "change", "length or area", "width", "state", "element", "why"], rows)


def _compare_sections(store: "crackscout.Workspace", site: Site, date: Date, units: UnitSystem, as_json: bool) -> None:
    from crackscout_edge.reports.road_listings import change_listing
    from crackscout_edge.reports.units import tally_words

    with progress_display() as progress:
        rows = crackscout.compare_sections(store, site=site, date=date, progress=progress)
    if as_json:
        print_json(*rows)
        return
    before, after = rows[0]["before"], rows[0]["after"]
    say(f"{after['site']}, {after['date']} against {before['date']}: {tally_words(row['change'] for row in rows)}")
    print_table(*change_listing(rows, units or store.settings.units))
