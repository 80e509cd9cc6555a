"""The command line. Commands call `crackscout.NAME`, which is imported only then, so that `--help` stays quick."""

import gc
import importlib
import os
import signal
import sys
from typing import Any, NoReturn

import typer
from typer.core import TyperCommand, TyperOption

from crackscout.cli.output import complain, set_up_terminal
from crackscout.phrases import as_sentence
from crackscout_edge.system.errors import describe_failure

_INTERRUPTED = 130
_LONG_RUNNING = "gui", "scan", "sync", "onboard", "station", "train", "study"  # whose log says when
_PANELS = {
    "Start here": ["gui", "demo"],
    "In the field": ["scan", "frames", "why", "status", "tag", "elements", "rig", "join", "sync", "onboard", "doctor"],
    "Findings": ["findings", "views", "review", "width", "add", "merge", "split", "undo"],
    "Maps and reports": ["surfaces", "square", "compare", "details", "export", "reports"],
    "Roads": ["sections", "road", "lane"],
    "At the station": ["station", "enrol", "revoke", "fleet", "request", "pin", "rollback"],
    "Labels and models": [
        "queue",
        "import_",
        "classes",
        "teach",
        "train",
        "judge",
        "rounds",
        "evaluate",
        "models",
        "study",
    ],
    "The workspace": ["backup", "restore", "forget"],
}


class _Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        params = super().get_params(ctx)
        for flag in (each for each in params if isinstance(each, TyperOption) and each.is_flag):
            flag.metavar = ""  # or the help would show <bool>, as if it took a value
        return params


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Find and measure cracks in drone and vehicle photos of bridges and roads, and write the report.",
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for panel, names in _PANELS.items():
        for name in names:
            run = importlib.import_module(f"{__name__}.{name}").run
            app.command(name.rstrip("_"), cls=_Command, rich_help_panel=panel)(run)
    return app


def main() -> NoReturn:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, and take the cores from inference
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    arguments = sys.argv[1:] or ["--help"]
    set_up_terminal(with_times=arguments[0] in _LONG_RUNNING)
    status = run_command(arguments)
    gc.collect()  # which closes the database
    gc.freeze()  # or Python would spend a tenth of a second on taking its modules apart
    sys.exit(status)


def run_command(arguments: list[str]) -> int:
    """Runs one command and returns its exit status. A failure that a user can mend is one line on standard error."""
    try:
        status = build_app()(arguments, prog_name="crackscout", standalone_mode=False)
    except typer.TyperException as error:
        return _fail(getattr(error, "format_message", error.__str__)(), 2)
    except Exception as error:
        if (message := describe_failure(error)) is None:
            raise
        return _fail(message, 1)
    return _fail("interrupted. What was stored is safe", status) if status == _INTERRUPTED else status or 0


def _fail(message: str, status: int) -> int:
    complain(f"crackscout: {as_sentence(message)}")
    return status
