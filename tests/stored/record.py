"""Stores today's formats for every later version to open: python -m tests.stored.record NAME

Add a recording when a format changes. Never replace one. Their keys protect nothing.
"""

import json
from pathlib import Path

import crackscout
from crackscout_edge.workspace import bundles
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
    }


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
    finding = crackscout.find_finding(workspace, crackscout.list_findings(workspace)[0]["id"])[1]
    crackscout.review(workspace, finding, note="leaks after rain")
    crackscout.export_findings(workspace, "html", scratch / "report.html")
    out.mkdir()
    crackscout.enrol(workspace, "laptop", out / "laptop.enrolment", ["127.0.0.1:8883"])
    workspace.sql("vacuum")
    crackscout.back_up(workspace, out / "workspace.zip")
    (out / "held.json").write_text(json.dumps(held_by(workspace), indent=1))


if __name__ == "__main__":
    record(main)
