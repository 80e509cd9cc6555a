"""Follows both walks in the terminal, and prints what a reader would see: python -m tests.manual.follow NEW_FOLDER"""

import os
import shlex
import sys
from functools import partial
from pathlib import Path

from tests.commands import run, run_json
from tests.manual.pages import WALKS, commands_in

TRACED_IN = 1011, 1006, 1016


def unreviewed():
    return [row["id"] for row in run_json("findings") if row["state"] == "unreviewed"]


def first_of(name):
    return [row["id"] for row in run_json("findings") if row["class"] == name][:1]


def id_of_photo(photo):
    return [row["id"][:12] for row in run_json("frames") if row["path"].endswith(f"{photo}.JPG")]


def traced_in(photo):
    added = (row for row in run_json("findings") if row["probability"] is None)
    return [row["id"] for row in added if row["best_path"].endswith(f"{photo}.JPG")]


# What the reader copies from the list before.
PLACEHOLDERS = {
    "ID...": unreviewed,
    "BAR_ID": partial(first_of, "exposed rebar"),
    "POTHOLE_ID": partial(first_of, "pothole"),
    **{f"ID_OF_{photo}": partial(id_of_photo, photo) for photo in TRACED_IN},
    **{f"ID_IN_{photo}": partial(traced_in, photo) for photo in TRACED_IN},
}


def follow(walk):
    os.environ["CRACKSCOUT_WORKSPACE"] = f"practice/{walk.stem.removesuffix('-walk')}-job"
    for words in commands_in(walk):
        if words[0] == "gui" or (words[0] == "demo" and Path("practice").exists()):
            continue
        filled = [PLACEHOLDERS[word]() if word in PLACEHOLDERS else [word] for word in words]
        done = run(*(arguments := [word for each in filled for word in each]))
        print(f"$ crackscout {shlex.join(arguments)}\n{done.stdout}{done.stderr}", flush=True)


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir()
    os.chdir(sys.argv[1])
    for walk in WALKS:
        follow(walk)
