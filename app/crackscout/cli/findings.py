from typing import Annotated

import typer

from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Date, Folder, Site, UnitSystem, open_workspace
from crackscout.cli.output import complain, print_json, print_table, progress_display, say
from crackscout.phrases import count, describe_overruled


def run(
    site: Site = None,
    date: Date = None,
    units: UnitSystem = None,
    doubtful: Annotated[bool, typer.Option("--doubtful", help="List what is probably no defect.")] = False,
    outvoted: Annotated[
        bool, typer.Option("--outvoted", help="List what most other photos of the place do not show.")
    ] = False,
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """List the defects, each once however many frames show it, widest first."""
    from crackscout import list_surveys
    from crackscout_edge.reports.caveats import caveats, why_in_pixels
    from crackscout_edge.reports.finding_text import width_cell
    from crackscout_edge.reports.road_words import chainage_words
    from crackscout_edge.reports.rows import as_row, file_name
    from crackscout_edge.reports.units import probability_words, size_words

    store = open_workspace(workspace)
    with progress_display() as progress:
        chosen = list_surveys(store, site=site, date=date, progress=progress)
    for survey in (each.in_units(units) for each in chosen):
        listed = (survey.doubtful * doubtful + survey.outvoted * outvoted) if doubtful or outvoted else survey.findings
        if as_json:
            print_json(*(as_row(survey, finding) for finding in listed))
        else:
            say(f"{survey.inspection}: {count(len(listed), 'finding')}")
            place = "chainage" if any(item.chainage for item in listed) else "element"
            rows = (
                [
                    *(item.site_id, item.name, probability_words(item), item.state, item.severity),
                    width_cell(item, survey.units_of(item)) or None,
                    size_words(item, survey.units_of(item)),
                    chainage_words(item.chainage.from_m, survey.units) if item.chainage else item.element,
                    file_name(item.best_view.path),
                ]
                for item in listed
            )
            print_table(
                ["id", "class", "probability", "state", "severity", "greatest width", "size", place, "best view"],
                rows,
            )
            for item in listed:
                for word in item.overruled:
                    say(f"{item.site_id}: {describe_overruled(word)}")
                if item.question and item.is_reported:
                    say(f"{item.site_id}: {item.question} Answer with `review --severity`.")
        for words in caveats(survey):
            complain(words)
        if reason := why_in_pixels(survey):
            command = "lane" if survey.inspection.family == "road" else "elements standoff_m=METRES"
            complain(f"Sizes are in pixels where {reason}. `crackscout {command}` sets a scale.")
        if survey.doubtful and not doubtful:
            complain(f"Left out {count(len(survey.doubtful), 'doubtful detection')}; --doubtful lists them.")
        if survey.outvoted and not outvoted:
            complain(f"Other views contradict {count(len(survey.outvoted), 'more detection')}; --outvoted lists them.")
        if survey.not_joined:
            names = ", ".join(map(file_name, survey.not_joined[:5]))
            complain(
                f"{count(len(survey.not_joined), 'frame')} with a finding could be joined to no other, such as {names}."
            )
