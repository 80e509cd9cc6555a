"""What 100 verdicts teach: python -m tests.benchmarks.verdicts FOLDER [SET ...]

A set's photos are scanned as two sites. A reviewer who answers from the truth goes through the first, photo by photo,
and the findings of the second are counted before and after. Then the sites change places.
"""

import csv
import shutil
import sys
from pathlib import Path

import cv2
import numpy as np

import crackscout
from crackscout_edge.ingest.pixels import decode, encode_jpeg
from tests import drawing
from tests.public_data import DATA

VERDICTS = 100


def add_termite_tube(rng, image, cracks):
    """Draws a look-alike that no model was taught, a wandering tunnel of mud, if there is room beside the cracks."""
    side, near = len(image), cv2.dilate(cracks.view(np.uint8), np.ones((61, 61), np.uint8))
    for _ in range(30):
        line = drawing.wavy_line(
            rng, rng.uniform(0.2, 0.8, 2) * side, rng.uniform(0.4, 0.9) * side, rng.uniform(0, 3.14), 2
        )
        cover = np.zeros(image.shape[:2], np.float32)
        for x, y in line[::15].astype(int).tolist():
            cv2.circle(cover, (x, y), int(rng.integers(1, 4)), 1, -1)
        if not (cover * near).any():
            cover = cv2.GaussianBlur(cover, (0, 0), 0.8)[..., None]
            shaded = image * (1 - 0.6 * np.roll(cover, (2, 2), axis=(0, 1)))
            mud = image.mean() * np.array([0.72, 0.65, 0.56]) * rng.normal(1, 0.15, cover.shape)
            return np.clip(shaded + cover * (mud - shaded), 0, 255).astype(np.uint8)
    return image


def photos_of(source, step, with_tubes):
    """Yields each photo's name, site, pixels and true cracks. A group of photos stays within one site."""
    rng = np.random.default_rng(0)
    with (DATA / source.split("/")[0] / "metadata.csv").open() as table:
        groups = {Path(row["file"]).stem: row["group"] for row in csv.DictReader(table)}
    order = sorted(set(groups.values()))
    for path in sorted((DATA / source / "images").iterdir())[::step]:
        image, truth = decode(path.read_bytes()), cv2.imread(str(DATA / source / "masks" / f"{path.stem}.png"), 0) > 0
        image = add_termite_tube(rng, image, truth) if with_tubes else image
        yield path.stem, "AB"[order.index(groups[path.stem]) % 2], image, truth


def scanned(folder, *choices):
    """Returns the workspace, and for each finding's id how much of it lies on a true crack."""
    workspace, truths = crackscout.Workspace(folder / "workspace"), {}
    for name, site, image, truth in photos_of(*choices):
        (folder / site).mkdir(exist_ok=True)
        (folder / site / f"{name}.jpg").write_bytes(encode_jpeg(image, 97))
        truths[name] = cv2.dilate(truth.view(np.uint8), np.ones((11, 11), np.uint8))
    shares = {}
    for site in "AB":
        crackscout.scan(workspace, folder / site, site=site)
        for finding in crackscout.list_surveys(workspace, site=site)[0].by_serial.values():
            if mask := crackscout.outline_of(workspace, finding.name, finding.best_view).mask:
                xs, ys = mask.points().T
                shares[finding.id] = truths[Path(finding.best_view.path).stem][ys, xs].mean() * (
                    finding.kind == "crack"
                )
    workspace.checkpoint()
    return workspace, shares


def false_count_and_real_length(workspace, site, shares):
    listed = [item for item in crackscout.list_surveys(workspace, site=site)[0].findings if item.id in shares]
    false = sum(shares[item.id] < 0.2 for item in listed)
    return np.array([false, sum(shares[item.id] * (item.measures.length or 0) for item in listed)])


def frames_of(workspace, site):
    return crackscout.find_frames(workspace, inspection_id=crackscout.one_inspection(workspace, site, None)[0])


def review_site(workspace, site, shares):
    """Gives verdicts on what is listed at the time, and returns their number."""
    given = 0
    paths = sorted({stored.frame.path for stored in frames_of(workspace, site)})
    for path in np.random.default_rng(0).permutation(paths):
        for item in crackscout.list_surveys(workspace, site=site)[0].findings:
            if item.best_view.path == path and item.id in shares and given < VERDICTS:
                crackscout.review(workspace, item, state="rejected" if shares[item.id] < 0.2 else "confirmed")
                given += 1
    return given


SETS = {
    "masonry": ("masonry", 1, False),
    "decks with termite tubes": ("bridge-decks/pool", 4, True),
    "masonry with termite tubes": ("masonry", 1, True),
    "tuning": ("bridge-decks/val", 1, True),
}

if __name__ == "__main__":
    for name in sys.argv[2:] or SETS:
        workspace, shares = scanned(folder := Path(sys.argv[1], name.replace(" ", "-")), *SETS[name])
        before, after, given = np.zeros(2), np.zeros(2), []
        for reviewed, other in ("AB", "BA"):
            shutil.rmtree(trial := folder / "reviewed", ignore_errors=True)
            copy = crackscout.Workspace(shutil.copytree(workspace.root, trial))
            before += false_count_and_real_length(copy, other, shares)
            given.append(review_site(copy, reviewed, shares))
            after += false_count_and_real_length(copy, other, shares)
        print(
            f"{name}: after {given[0]} and {given[1]} verdicts, {before[0]:.0f} false findings become {after[0]:.0f}, "
            f"and the real length changes by {after[1] / before[1] - 1:+.1%}",
            flush=True,
        )
