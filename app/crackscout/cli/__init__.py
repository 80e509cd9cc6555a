"""The command line. Commands call `crackscout.NAME`, which is imported only then, so that `--help` stays quick."""

import importlib
import os
import signal
import sys
from typing import NoReturn

import typer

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


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Find and measure cracks in drone and vehicle photos of bridges and roads, and write the report.",
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for panel, names in _PANELS.items():
        for name in names:
            app.command(name.rstrip("_"), rich_help_panel=panel)(importlib.import_module(f"{__name__}.{name}").run)
    return app


def main() -> NoReturn:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, and take the cores from inference
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    arguments = sys.argv[1:] or ["--help"]
    set_up_terminal(with_times=arguments[0] in _LONG_RUNNING)
    sys.exit(run_command(arguments))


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
