"""Small drawn walls, each flown in overlapping frames whose places on it are known."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from crackscout_edge.inference.bundle import Bundle
from crackscout_edge.system.files import sha256
from crackscout_edge.workspace import bundles
from tests import drawing

WIDTH, HEIGHT = 288, 224


class Photo(NamedTuple):
    path: Path
    id: str
    corner: tuple[int, int]  # on its wall


def fly_wall(folder, seed):
    """Two rows of five frames, one of them taken twice. One shows a stray line that the others lack."""
    rng = np.random.default_rng(seed)
    wall = drawing.plain_surface(rng, 290, 640)
    cracks = ((300, 60), 470, 0.02, 3, 0.75), ((130, 200), 150, 0.5, 2, 0.7), ((520, 190), 120, 1.3, 2, 0.7)
    faint = ((330, 230), 110, 0.1, 1.2, 0.4), ((400, 140), 50, 0.8, 1.5, 0.5)
    for centre, length, angle, width, depth in cracks + faint:
        drawing.engrave(wall, drawing.wavy_line(rng, centre, length, angle, 1.2), width, depth)
    corners = [(left, top) for top in (0, 66) for left in (0, 88, 176, 264, 352)]
    folder.mkdir(parents=True)
    photos = []
    for number, (left, top) in enumerate([*corners[:3], (178, 1), *corners[3:]]):
        view = wall[top : top + HEIGHT, left : left + WIDTH].copy()
        if number == 8:
            drawing.engrave(view, drawing.wavy_line(rng, (110, 75), 70, 0.1), 2, 0.7)
        (path := folder / f"{number:02}.jpg").write_bytes(drawing.expose(rng, view))
        photos.append(Photo(path, sha256(path.read_bytes()), (left, top)))
    return photos


def variant_of(seed, release, boxes=0.5, **regions):
    """The seed with another rule for its regions, so that it finds other lengths, or fewer cracks."""
    design = seed.manifest.design
    design = design.model_copy(update={"regions": design.regions.model_copy(update=regions), "box_threshold": boxes})
    manifest = seed.manifest.model_copy(update={"design": design, "release": release, "parent": seed.id})
    return Bundle.pack(manifest, seed.graphs, seed.arrays)


def publish(workspace, bundle):
    bundles.add_bundle(workspace, bundle)
    bundles.activate(workspace, bundle.id)
