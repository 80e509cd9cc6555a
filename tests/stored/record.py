"""Stores today's formats for every later version to open: python -m tests.stored.record NAME

Add a recording when a format changes. Never replace one. Their keys protect nothing.
"""

import json
from pathlib import Path

import numpy as np

import crackscout
from crackscout_edge.workspace import bundles
from crackscout_edge.workspace.road_sites import RoadSite, load_road_site, save_road_site
from crackscout_models.families import find_bundle
from crackscout_models.synthetic.flight import fly
from crackscout_models.training_round import run_round
from tests.labelled_wall import configured, label_batch
from tests.stored.recording import hide_paths, record


def held_by(workspace):
    """What a user would miss."""
    frames = crackscout.list_frames(workspace)
    return {
        "frames": {row["id"]: [row[key] for key in ("path", "site", "date", "tags", "lat")] for row in frames},
        "revisions": workspace.column("select id from revisions order by 1"),
        "rounds": [[item["labelled"], item["report"]] for item in crackscout.list_rounds(workspace)],
        "models": sorted(bundles.manifests(workspace)),
        "reports": [Path(report["file"]).stat().st_size for report in crackscout.list_reports(workspace)],
        "notes": sorted(filter(None, (finding["note"] for finding in crackscout.list_findings(workspace)))),
        "outlined": sorted(row["class"] for row in crackscout.list_findings(workspace) if row["probability"] is None),
        "elements": {row["name"]: row["values"] for row in crackscout.list_elements(workspace, 1)},
        "details": crackscout.report_details(workspace, 1),
        "road": json.loads(load_road_site(workspace, "Mill Bridge").model_dump_json()),
    }


def state_one_of_each_kind(workspace):
    first, second, *_ = (row["id"] for row in crackscout.list_findings(workspace))
    crackscout.review_findings(workspace, [first], state="confirmed", note="leaks after rain", gauged_width_mm=0.4)
    crackscout.review_findings(workspace, [second], state="rejected")
    crackscout.review_findings(workspace, [first], note="taken back")
    crackscout.undo_edit(workspace)
    spall = crackscout.Annotation.of_mask("spall", crackscout.Mask.from_pixels(np.ones((40, 60), bool), 30, 30))
    crackscout.add_outline(workspace, crackscout.find_frames(workspace)[0], spall)
    crackscout.set_element(workspace, 1, "pier 3", {"number": 210, "quantity": 12, "unit": "m"})
    crackscout.set_report_details(workspace, 1, {"client": "The county", "summary": "Sound."})
    save_road_site(workspace, "Mill Bridge", RoadSite(line=((47.0, 8.0), (47.01, 8.0)), section_m=50))


def main(out, scratch):
    flight = fly(scratch / "card", seed=5, rows=2, columns=2, mishaps=False)
    text = "[rounds]\nverdict_labels = 1\nvalidation_share = 0.4\n[training]\nsteps = 2\n"
    workspace = configured(crackscout.Workspace(scratch / "workspace"), text)
    crackscout.scan(workspace, scratch / "card", site="Mill Bridge", tags={"element": "pier 3"})
    hide_paths(workspace, scratch)
    label_batch(workspace, flight)
    seed = find_bundle(workspace, "bridge")
    run_round(workspace, seed, workspace.settings.training, gated=False)
    bundles.checkpoint_path(workspace, seed.id).unlink()  # one is enough, and they are large
    state_one_of_each_kind(workspace)
    crackscout.export_findings(workspace, "html", scratch / "report.html")
    out.mkdir()
    crackscout.enrol(workspace, "laptop", out / "laptop.enrolment", ["127.0.0.1:8883"])
    workspace.sql("vacuum")
    crackscout.back_up(workspace, out / "workspace.zip")
    (out / "held.json").write_text(json.dumps(held_by(workspace), indent=1))


if __name__ == "__main__":
    record(main)
