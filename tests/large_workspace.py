"""A workspace of many frames, as if they had been scanned and their repeats checked. It has no originals."""

import json
from datetime import date, datetime, timedelta

import numpy as np

import crackscout
from crackscout_edge.ingest.pixels import decode, encode_jpeg, shrink
from crackscout_edge.pipeline.findings import basis_of
from crackscout_edge.pipeline.rank import rank
from crackscout_edge.selection.duplicates import nominate
from crackscout_edge.survey.inspection import Inspection
from crackscout_edge.system.files import sha256
from crackscout_edge.workspace.inspections import ensure_inspection
from crackscout_edge.workspace.matches import save_matches
from crackscout_models.families import find_bundle
from crackscout_models.synthetic.flight import fly

PASS_LENGTH, INSPECTION_SIZE = 100, 5000


def build(folder, count):
    """Each frame copies one of a small real scan, with its own place and embedding. A fifth repeat their neighbour."""
    small = crackscout.Workspace(folder / "small")
    crackscout.scan(small, fly(folder / "card", 1, 2, 8, False)[0].path.parent)
    models = small.sql(
        "select record, jpeg, predictions.* from predictions join previews using (frame_id) "
        "join frames on frame_id = id"
    ).fetchall()
    workspace, rng = crackscout.Workspace(folder / "large"), np.random.default_rng(0)
    bundle, shift = find_bundle(workspace, "bridge"), np.array([[1, 0, 0.02], [0, 1, 0], [0, 0, 1]])
    workspace.sql("pragma cache_size = -2000000")
    small_previews = {row[1]: encode_jpeg(shrink(decode(row[1]), 160), 50) for row in models}
    with workspace.writing():
        for start in range(0, count, PASS_LENGTH):
            inspection = ensure_inspection(
                workspace, Inspection(site=f"Bridge {start // INSPECTION_SIZE}", family="bridge", date=date(2026, 6, 1))
            )
            ids = [sha256(str(start + place).encode()) for place in range(PASS_LENGTH)]
            embeddings = (rng.normal(size=128) + rng.normal(0, 0.4, (PASS_LENGTH, 128))).astype("<f4")
            for place, frame_id in enumerate(ids):
                text, jpeg, _, _, detections, summary, _, *rest = models[(start + place) // 5 % len(models)]
                record = json.loads(text) | {"id": frame_id, "path": f"/card/DJI_{start + place:06}.JPG"}
                taken = datetime(2026, 6, 1) + timedelta(seconds=2 * place + 5 * (start % INSPECTION_SIZE))
                record["capture"] |= {
                    "captured_at": taken.isoformat(),
                    "lat": 47 + start * 1e-6,
                    "lon": 8 + place * 1e-5,
                }
                record["capture"]["relative_alt_m"] = 10 + start % INSPECTION_SIZE / PASS_LENGTH
                row = frame_id, inspection, record["path"], frame_id, json.dumps(record)
                workspace.sql("insert into frames values (?, ?, 'copy', '', ?, ?, 1000, ?)", *row)
                workspace.sql("insert into previews values (?, ?)", frame_id, small_previews[jpeg])
                row = frame_id, bundle.id, detections, summary, embeddings[place].tobytes(), *rest
                workspace.sql("insert into predictions values (?, ?, ?, ?, ?, ?, ?, ?)", *row)
            pairs = nominate(embeddings, workspace.settings.duplicates)
            found = {tuple(sorted([ids[a], ids[b]])): shift if b == a + 1 and a % 5 == 0 else None for a, b in pairs}
            save_matches(workspace, found, "repeat")
    workspace.checkpoint()
    rank(workspace, bundle)
    return workspace


def pretend_surveyed(workspace):
    """Leaves it as if its findings were worked out. They cannot be, as hundreds of its frames show each place."""
    with workspace.writing():
        workspace.sql("delete from stale_frames")
        workspace.sql("update inspections set surveyed_as = ?", basis_of(workspace, "bridge"))
        workspace.sql("insert into surveyed_frames select id, '', null, 0, null from frames order by id")
