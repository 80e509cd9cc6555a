"""The repeat filter, on a flight cut from the wall photos and on road frames that share only a bonnet.

python -m tests.benchmarks.repeats [SEED]
"""

import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

import crackscout
from crackscout_edge.geometry.homography import move
from crackscout_edge.system.csv_tables import read_table
from crackscout_edge.workspace.predictions import current_detections
from tests.public_data import DATA

WIDTH, HEIGHT = 1280, 960
CORNERS = np.array([[0, 0], [WIDTH, 0], [WIDTH, HEIGHT], [0, HEIGHT]], np.float32)
NEW_STRETCH_PX = 0.1 * HEIGHT  # further beyond the keeper than any true repeat can reach


def shoot(rng, wall, corner, path):
    """Returns the map from the frame to the wall."""
    to_wall = cv2.getPerspectiveTransform(CORNERS, (CORNERS + corner + rng.normal(0, 9, (4, 2))).astype(np.float32))
    view = cv2.warpPerspective(wall, to_wall, (WIDTH, HEIGHT), flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP)
    view = cv2.GaussianBlur(view, (0, 0), rng.uniform(0.3, 1.3))
    cv2.imwrite(path, cv2.convertScaleAbs(view, alpha=rng.uniform(0.75, 1.2)), [cv2.IMWRITE_JPEG_QUALITY, 90])
    return to_wall


def overlap(first, second):
    one, other = (move(CORNERS, to_wall).astype(np.float32) for to_wall in (first, second))
    return cv2.intersectConvexConvex(one, other)[0] / cv2.contourArea(one)


def wall_flight(folder, rng):
    """Along each photo in steps of 10-70% of a frame, with one or two repeats at most stops."""
    views, stops = {}, []
    for photo in sorted((DATA / "wall-photos").rglob("*.jpg")):
        wall = cv2.imread(photo)
        for top in range(100, wall.shape[0] - HEIGHT - 100, 1100):
            (row := folder / f"{photo.stem}-{top}").mkdir(parents=True)
            left = 100
            while left < wall.shape[1] - WIDTH - 100:
                stops.append([])
                for _ in range(rng.choice([1, 2, 3], p=[0.3, 0.4, 0.3])):
                    stops[-1].append(path := str(row / f"{len(views):04}.jpg"))
                    views[path] = shoot(rng, wall, [left, top] + rng.uniform(-0.025, 0.025, 2) * [WIDTH, HEIGHT], path)
                left += rng.uniform(0.1, 0.7) * WIDTH
    return views, stops


def unseen_crack_px(workspace, row, to_keeper):
    """The longest piece of a detection that lies outside the keeper."""
    pieces = [0]
    for item in current_detections(workspace, row["id"]).detections:
        points = move(item.mask.points(), to_keeper) if item.mask else np.zeros((0, 2))
        outside = points[((points < 0) | (points > [WIDTH, HEIGHT])).any(axis=1)]
        pieces.append(np.maximum(-outside, outside - [WIDTH, HEIGHT]).max(initial=0))
    return max(pieces)


def main(folder, seed):
    views, stops = wall_flight(folder / "wall", np.random.default_rng(seed))
    workspace = crackscout.Workspace(folder / "workspace")
    crackscout.scan(workspace, folder / "wall", in_place=True)
    rows = {row["path"]: row for row in crackscout.list_frames(workspace)}
    paths = {row["id"]: path for path, row in rows.items()}
    true = [stop for stop in stops if all(overlap(views[a], views[b]) >= 0.9 for a in stop for b in stop)]
    usable = [[path for path in stop if not rows[path]["quality"]] for stop in true]
    wanted = sum(len(stop[1:]) for stop in usable)
    marked = wanted - sum(len([path for path in stop if rows[path]["status"] != "duplicate"][1:]) for stop in usable)
    print(f"{len(rows)} frames, {sum(bool(row['quality']) for row in rows.values())} of them to retake")
    print(f"{marked} of {wanted} true repeats marked ({marked / wanted:.1%})")
    pairs = [(path, paths[row["duplicate_of"]]) for path, row in rows.items() if row["duplicate_of"]]
    unseen = [unseen_crack_px(workspace, rows[a], np.linalg.inv(views[b]) @ views[a]) for a, b in pairs]
    print(f"least overlap of a duplicate {min(overlap(views[a], views[b]) for a, b in pairs):.0%}")
    print(f"{sum(px > NEW_STRETCH_PX for px in unseen)} show a new stretch; the furthest reaches {max(unseen):.0f} px")

    (folder / "road").mkdir()
    scenes = {row["group"]: row["file"] for row in read_table(DATA / "road-boxes/metadata.csv", ["file"])}
    bonnet = cv2.resize(cv2.imread(DATA / "cameras/stills/sony_dsc_hx5v_compass.jpg"), (512, 200))
    for scene, file in scenes.items():
        cv2.imwrite(folder / "road" / f"{scene}.jpg", np.vstack([cv2.imread(DATA / "road-boxes" / file)[:312], bonnet]))
    other = crackscout.Workspace(folder / "road-workspace")
    crackscout.scan(other, folder / "road", model="road", in_place=True)
    print(
        f"{crackscout.status(other)['status']['duplicate']} of {len(scenes)} different roads behind one bonnet marked"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 0)
