"""A drawn pier, flown twice. Between the visits one crack widens, one lengthens, one appears and one is repaired."""

import datetime
from typing import NamedTuple

import numpy as np

import crackscout
from crackscout_edge.ingest.pixels import decode
from crackscout_edge.pipeline.findings import update_findings
from tests import drawing, flying

FIRST, SECOND = datetime.date(2025, 5, 1), datetime.date(2026, 5, 1)
MM_PER_PX = 0.5
# The middle, length and angle of each, and its width and the share of it that is there at the first and second visit.
CRACKS = {
    "same": ((190, 70), 260, 0.03, (4, 1), (4, 1)),
    "wider": ((550, 150), 240, -0.05, (2, 1), (3, 1)),
    "longer": ((200, 215), 280, 0.05, (2, 0.7), (2, 1)),
    "new": ((550, 290), 170, 0.05, (2, 0), (2, 1)),
    "repaired": ((190, 355), 200, -0.05, (2, 1), (2, 0)),
    "false": ((540, 430), 200, 0.0, (2, 1), (2, 1)),
    "out of sight": ((960, 250), 200, 1.5, (2, 1), (2, 1)),
}


class Visits(NamedTuple):
    workspace: crackscout.Workspace
    first_ids: dict[str, str]  # by the names above
    shots: list[flying.Shot]  # of the first visit


def line_of(name):
    centre, length, angle, *_ = CRACKS[name]
    return drawing.wavy_line(np.random.default_rng(list(CRACKS).index(name)), centre, length, angle, 1.2)


def pier_at(visit):
    surface = drawing.plain_surface(np.random.default_rng(0), 500, 1100)
    for name, (*_, first, second) in CRACKS.items():
        width, share = (first, second)[visit]
        if share:
            drawing.engrave(surface, line_of(name)[: int(share * len(line_of(name)))], width, 0.75)
    return decode(drawing.expose(np.random.default_rng(visit), surface))


def name_of(row, shots):
    [shot] = (shot for shot in shots if shot.id == row["best_frame"])
    middle = shot.on_wall(np.array(row["xyxy"].split(), float).reshape(2, 2)).mean(axis=0)
    return min(CRACKS, key=lambda name: np.hypot(*(line_of(name) - middle).T).min())


def fly_twice(root):
    rng = np.random.default_rng(2)
    workspace, tags = crackscout.Workspace(root / "workspace"), {"element": "Pier 2", "mm_per_px": str(MM_PER_PX)}
    shots = flying.fly(rng, pier_at(0), root / "first", (560, 500), 0.5, tilt=4, sway=0.01)
    crackscout.scan(workspace, root / "first", site="Mill", date=FIRST, tags=tags)
    ids = {name_of(row, shots): row["id"] for row in crackscout.list_findings(workspace)}
    crackscout.review_findings(workspace, ids.values(), state="confirmed")
    crackscout.review_findings(workspace, [ids["same"]], note="damp", severity="CS4")
    crackscout.review_findings(workspace, [ids["false"]], state="rejected", note="a scratch")
    develop = flying.exposure(0.85, 1.15, 0.6)
    flying.fly(rng, pier_at(1)[:, :760], root / "second", (560, 520), 0.5, yaw=12, tilt=3, sway=0.01, develop=develop)
    crackscout.scan(workspace, root / "second", site="Mill", date=SECOND, tags=tags)
    update_findings(workspace, 2)
    workspace.checkpoint()
    return Visits(workspace, ids, shots)
