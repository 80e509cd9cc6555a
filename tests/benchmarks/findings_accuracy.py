"""What a user is shown, on the held-back sets: python -m tests.benchmarks.findings_accuracy FOLDER [SET ...]

Each set goes through `scan` and `findings`, and its workspace and report stay in FOLDER, to be looked at.
Run it for a release candidate only. Choosing anything by these figures would spoil them.
"""

import json
import shutil
import sys
from datetime import date
from pathlib import Path

import cv2
import numpy as np
import PIL.Image

import crackscout
from crackscout_edge.inference.prediction import paint_segments
from crackscout_edge.ingest.pixels import encode_jpeg
from crackscout_edge.labels.datasets import read_dataset
from crackscout_models.metrics import Counts, centre_line_counts, length_found, overlap_counts
from tests.benchmarks.accuracy import load
from tests.public_data import DATA

SCENERY = ["autel_*", "dji_mavic*", "dji_phantom*", "google_*", "orientation_*", "png_*", "samsung_*", "sony_*"]
CELL_PX, CRACKED_FROM = 256, 100


def surveyed(folder, paths):
    """Returns a workspace with these photos as one inspection, and its survey."""
    workspace = crackscout.Workspace(folder / "workspace")
    crackscout.scan(workspace, list(paths), site=folder.name, date=date(2026, 1, 1))
    [survey] = crackscout.list_surveys(workspace)
    if not crackscout.list_reports(workspace):
        crackscout.export_findings(workspace, "pdf", folder / "report.pdf")
    return workspace, survey


def exported_cracks(workspace, folder, doubtful):
    """Returns the crack pixels of `export masks`, by the photo's name."""
    shutil.rmtree(folder / "masks", ignore_errors=True)
    crackscout.export_frames(workspace, "masks", folder / "masks", doubtful=doubtful)
    crack = (folder / "masks/classes.txt").read_text().splitlines().index("crack")
    return {path.stem: np.array(PIL.Image.open(path)) == crack for path in (folder / "masks").glob("*.png")}


def labelled_set(folder, name, doubtful):
    classes = crackscout.list_classes(crackscout.Workspace(folder / "workspace"))
    files = [file for part in read_dataset(DATA / name, classes).values() for file in part]
    workspace, survey = surveyed(folder, (file.path for file in files))
    cracks, counts = exported_cracks(workspace, folder, doubtful), Counts()
    for file in files:
        image, label = file.load(classes)
        truth = paint_segments(label.annotations, classes, *image.shape[1::-1]) == 1
        counts += centre_line_counts(cracks[file.path.stem], truth)
    areas = sum(finding.kind != "crack" for finding in survey.findings + doubtful * survey.doubtful)
    return f"centre-line IoU {counts.iou:.3f} (recall {counts.recall:.3f}); {areas} area defects"


def wall_photos(folder, name, doubtful):
    grids = {
        Path(key).stem: np.array(grid, bool)
        for key, grid in json.loads((DATA / name / "cracked_tiles.json").read_text()).items()
    }
    workspace, survey = surveyed(folder, (DATA / name).glob("*.jpg"))
    counts, strays = Counts(), 0
    for stem, cracks in exported_cracks(workspace, folder, doubtful).items():
        cells = cracks.reshape(len(grids[stem]), CELL_PX, -1, CELL_PX).sum(axis=(1, 3))
        counts += overlap_counts(cells >= CRACKED_FROM, grids[stem])
    for finding in (listed := survey.findings + doubtful * survey.doubtful):
        columns, rows = (crackscout.outline_of(workspace, finding.name, finding.best_view).mask.points() // CELL_PX).T
        strays += not grids[Path(finding.best_view.path).stem][rows, columns].any()
    return (
        f"cell F1 {counts.f1:.3f} (precision {counts.precision:.3f}, recall {counts.recall:.3f}); "
        f"{len(listed)} findings, of which {strays / len(grids):.1f} a photo touch no cracked cell"
    )


def enlarged(folder, name, doubtful):
    """Every fourth close-up. Masks are shrunk again before they are compared, so the tolerance grows with the crack."""
    factor, classes = int(name[-2]), crackscout.list_classes(crackscout.Workspace(folder / "workspace"))
    frames, counts = load("wall-cracks/images/val", classes)[::4], Counts()
    for number, (image, _) in enumerate(frames):
        large = cv2.resize(image, None, fx=factor, fy=factor, interpolation=cv2.INTER_CUBIC)
        (folder / f"{number}.jpg").write_bytes(encode_jpeg(large, 95))
    cracks = exported_cracks(surveyed(folder, folder.glob("*.jpg"))[0], folder, doubtful)
    for number, (image, label) in enumerate(frames):
        size = image.shape[1::-1]
        found = cv2.resize(255 * cracks[str(number)].view(np.uint8), size, interpolation=cv2.INTER_AREA) > 127
        counts += length_found(found, paint_segments(label.annotations, classes, *size) > 0)
    return f"{counts.recall:.1%} of the length found"


def stills(folder, name, doubtful):
    paths = [path for pattern in SCENERY for path in (DATA / name).glob(pattern)]
    _, survey = surveyed(folder, paths)
    names = [finding.name for finding in survey.findings + doubtful * survey.doubtful]
    return f"{len(names) / len(paths):.1f} findings a photo, of which {names.count('crack') / len(paths):.1f} cracks"


SETS = (
    {"wall-photos": wall_photos, "cameras/stills": stills}
    | dict.fromkeys(["uav-hairline", "bridge-decks/test", "bridge-decks/val", "masonry"], labelled_set)
    | {f"enlarged-{factor}x": enlarged for factor in (2, 4, 8)}
)

if __name__ == "__main__":
    for name in sys.argv[2:] or SETS:
        for doubtful in (False, True):
            figures = SETS[name](Path(sys.argv[1], name.replace("/", "-")), name, doubtful)
            print(f"{name}{', with the doubtful' * doubtful}: {figures}", flush=True)
