"""Stores a device and its station in the middle of a job: python -m tests.stored.record_fleet NAME

It uses only the public calls, so it also runs on an earlier release. Their keys protect nothing. The seed's files are
left out, since the recording of the same name already holds them.
"""

import json
import shutil
from datetime import date

import numpy as np

import crackscout
from tests import drawing
from tests.stored.recording import hide_paths, record

SITE, DAY = "Östra Bron", date(2026, 5, 4)


def fly(folder):
    rng = np.random.default_rng(3)
    wall = drawing.plain_surface(rng, 420, 760)
    for row, column in np.ndindex(2, 3):
        line = drawing.wavy_line(rng, (130 + 250 * column, 110 + 200 * row), 130, 1.2 + 0.3 * column)
        drawing.engrave(wall, line, 2 + column, 0.75)
    return sorted(drawing.cut_flight(rng, wall.clip(0, 255).astype(np.uint8), folder, (400, 400), 0.7).iterdir())


def exchange(device, station, drive):
    for _ in range(2):
        crackscout.sync_through_folder(device, drive)
        crackscout.receive_through_folder(station, drive)
    crackscout.sync_through_folder(device, drive)


def main(out, scratch):
    device, station, photos = (
        *(crackscout.Workspace(scratch / name) for name in ("device", "station")),
        fly(scratch / "card"),
    )
    (drive := scratch / "drive").mkdir()
    crackscout.enrol(station, "laptop", scratch / "file", ["127.0.0.1:8883"])
    crackscout.join(device, scratch / "file")
    crackscout.scan(device, photos[:4], site=SITE, date=DAY, tags={"mm_per_px": "0.2"})
    ids = [row["id"] for row in crackscout.list_findings(device)]

    def finding(workspace, number):
        return crackscout.find_finding(workspace, ids[number])[1]

    crackscout.review(device, finding(device, 0), note="leaks")
    crackscout.review(device, finding(device, 1), state="rejected")
    crackscout.review(device, finding(device, 3), note="runs on")
    crackscout.merge_findings(device, finding(device, 2), finding(device, 3))
    frame = crackscout.resolve_frame(device, next(iter(crackscout.list_frames(device)))["id"])
    crackscout.add_finding(device, frame, "crack", [(20, 380), (120, 385)])
    exchange(device, station, drive)
    crackscout.review(station, finding(station, 0), severity="CS4")
    # What follows is not sent.
    crackscout.review(device, finding(device, 0), state="confirmed", gauged_width_mm=0.5)
    crackscout.tag_frames(device, [frame], {"element": "pier 3"})
    crackscout.scan(device, photos[4], site=SITE.lower(), date=DAY, tags={"mm_per_px": "0.2"})

    held = {"absorbed": [ids[3], ids[2]], "tagged": frame.frame.id}
    for name, workspace in ("device", device), ("station", station):
        rows = [row for row in crackscout.list_findings(workspace) if row["site"] == SITE]
        held[name] = {row["id"]: [row[key] for key in ("state", "note", "gauged_width_mm")] for row in rows}
        hide_paths(workspace, scratch)
        workspace.sql("vacuum")
        workspace.sql("pragma wal_checkpoint(truncate)")
        workspace.db.close()
        shutil.copytree(
            workspace.root, scratch / "both" / name, ignore=shutil.ignore_patterns("bundles", "*-wal", "*-shm")
        )
    shutil.make_archive(out / "fleet", "zip", scratch / "both")
    (out / "fleet.json").write_text(json.dumps(held, indent=1))


if __name__ == "__main__":
    record(main)
