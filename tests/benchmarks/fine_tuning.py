"""How long a round takes, what a whole pool of masks teaches, and how much the model forgets.

python -m tests.benchmarks.fine_tuning [round|forgetting|pool]
"""

import multiprocessing
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import crackscout
from crackscout_models.families import find_bundle
from crackscout_models.training_round import run_round
from tests.public_data import DATA


def subset(source, labels, suffix, pattern, count, folder, seed=0):
    for image in np.random.default_rng(seed).permutation(sorted(source.glob(f"images/{pattern}")))[:count]:
        for file in image, source / labels / f"{image.stem}{suffix}":
            (folder / file.parent.name).mkdir(parents=True, exist_ok=True)
            shutil.copy(file, folder / file.parent.name)
    return folder


def time_round(folder):
    """The slower case: the deep network, with CRAAC's consistency loss."""
    workspace = crackscout.Workspace(folder / "workspace")
    labelled = subset(DATA / "road-boxes/train", "annotations", ".xml", "*", 200, folder / "labelled")
    crackscout.import_labels(workspace, labelled, model="road")
    crackscout.import_labels(workspace, DATA / "road-boxes/val", model="road")
    started, trainer = (
        time.perf_counter(),
        multiprocessing.get_context("spawn").Process(target=publish, args=[workspace.root]),
    )
    trainer.start()
    trainer.join()
    seconds, report = time.perf_counter() - started, crackscout.list_rounds(workspace, "road")[-1]["report"]
    print(f"{seconds:.0f} s for {report['labels']}; published: {report['published']}")


def publish(root):
    """As `train`, start-up included, but past the gate: the seed has learnt these frames, so they cannot improve it."""
    workspace = crackscout.Workspace(root)
    run_round(workspace, find_bundle(workspace, "road"), workspace.settings.training, gated=False)


def measure_forgetting(folder):
    print("seed", crackscout.evaluate(None, DATA / "wall-cracks")["centre_line_iou"])
    for seed, site in enumerate(("grooved", "smooth", "colour")):
        workspace = crackscout.Workspace(folder / site)
        labelled = subset(DATA / "bridge-decks/pool", "masks", ".png", f"{site}*", 20, folder / f"{site}-labels", seed)
        crackscout.import_labels(workspace, labelled)
        crackscout.import_labels(workspace, DATA / "bridge-decks/val")
        report = run_round(workspace, find_bundle(workspace, "bridge"), workspace.settings.training, gated=False)
        print(site, crackscout.evaluate(workspace, DATA / "wall-cracks")["centre_line_iou"], report.reason, flush=True)


def learn_the_pool(folder):
    workspace = crackscout.Workspace(folder / "workspace")
    crackscout.import_labels(workspace, DATA / "bridge-decks/pool", split="train")
    crackscout.import_labels(workspace, DATA / "bridge-decks/val", split="val")
    started, report = time.process_time(), crackscout.train(workspace)
    print(f"{time.process_time() - started:.0f} s of processor time for {report.labels}: {report.reason}")
    print("decks before", report.before, "\ndecks after", report.after, flush=True)
    for name, store in ("before", None), ("after", workspace):
        print("walls", name, crackscout.evaluate(store, DATA / "wall-cracks"))


if __name__ == "__main__":
    for name in sys.argv[1:] or ("round", "forgetting", "pool"):
        with tempfile.TemporaryDirectory() as scratch:
            {"round": time_round, "forgetting": measure_forgetting, "pool": learn_the_pool}[name](Path(scratch))
