from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import crackscout
from crackscout.cli.options import DEFAULT_WORKSPACE, AsJson, Family, Folder, Overwrite, open_workspace
from crackscout.cli.outcome import print_disputes, print_outcome
from crackscout.cli.output import print_json, save_pictures, say
from crackscout_edge.system.errors import CrackscoutError


def run(
    yes: Annotated[list[str] | None, typer.Option(metavar="N,N...", help="Places that show the defect.")] = None,
    no: Annotated[list[str] | None, typer.Option(metavar="N,N...", help="Places that do not.")] = None,
    unsure: Annotated[list[str] | None, typer.Option(metavar="N,N...", help="Places that count for neither.")] = None,
    pictures: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Save a picture of each place.")] = None,
    replace: Overwrite = False,
    model: Family = "bridge",
    workspace: Folder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Say which of two models is right where they disagree, or see why a new one was refused."""
    store, answers = open_workspace(workspace), _answers({"yes": yes, "no": no, "unsure": unsure})
    rounds = crackscout.list_rounds(store, model)
    is_open = any(item["report"] and item["report"].get("disputes") for item in rounds)
    report = crackscout.judge_disputes(store, answers, model) if answers or is_open else None
    waiting = [item for item in crackscout.list_disputes(store, model) if not item.answer]
    places = waiting or crackscout.refusal_examples(store, model)
    if pictures:
        noun, draw = "place" if waiting else "example", partial(crackscout.dispute_picture, store)
        save_pictures(pictures, {f"{noun}-{each.number}": partial(draw, each) for each in places}, replace=replace)
    if report and not waiting:
        print_json(vars(report)) if as_json else print_outcome(store, report)
    elif as_json:
        print_json(*(item._asdict() | {"shape": item.shape.model_dump()} for item in places))
    elif places:
        print_disputes(places)
        say(
            "Answer with --yes, --no and --unsure. --pictures shows the places." if waiting else "It was not published."
        )
    else:
        say("No model awaits judgement.")


def _answers(given: "dict[crackscout.Answer, list[str] | None]") -> "dict[int, crackscout.Answer]":
    answers: dict[int, crackscout.Answer] = {}
    for answer, lists in given.items():
        for word in ",".join(lists or ()).replace(",", " ").split():
            if not word.isdecimal() or len(word) > 9:
                raise CrackscoutError(f"--{answer} takes the numbers of places, as in 1,4,5, not {word!r}")
            if answers.setdefault(int(word), answer) != answer:
                raise CrackscoutError(f"place {word} has two different answers")
    return answers
