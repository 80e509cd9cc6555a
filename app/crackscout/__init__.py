"""Find cracks in drone and vehicle photos. docs/api.md describes these calls.

Each name is imported on first use, so that a command pays only for what it needs.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from crackscout.api.doctor import diagnose
    from crackscout.api.explanations import explain_frame
    from crackscout.api.families import roll_back
    from crackscout.api.findings import export_findings, find_finding, list_findings
    from crackscout.api.label_sets import export_frames, export_queue, import_labels
    from crackscout.api.labels import (
        add_class,
        cancel_training,
        list_classes,
        list_rounds,
        next_batch,
        prelabels_for,
        save_label,
        skip_frame,
    )
    from crackscout.api.live import record, watch
    from crackscout.api.overview import list_models, status
    from crackscout.api.scans import evaluate, scan
    from crackscout.api.training import study, train
    from crackscout.services.station import Station, receive_through_folder
    from crackscout.services.sync import sync, sync_through_folder
    from crackscout_edge.pipeline.memory_card import check_card
    from crackscout_edge.pipeline.retakes import list_retakes
    from crackscout_edge.pipeline.review import add_finding, merge_findings, reject_detection, review, split_finding
    from crackscout_edge.reports.issues import list_reports
    from crackscout_edge.system.errors import CrackscoutError
    from crackscout_edge.workspace.backup import back_up, restore
    from crackscout_edge.workspace.frame_list import list_frames
    from crackscout_edge.workspace.frames import resolve_frame
    from crackscout_edge.workspace.rigs import save_rig
    from crackscout_edge.workspace.tags import move_frames, tag_frames, tag_from_table
    from crackscout_edge.workspace.workspace import Workspace
    from crackscout_sync.enrolment import enrol, join, revoke

_HOMES = {
    "crackscout.api.scans": "evaluate scan",
    "crackscout.api.label_sets": "export_frames export_queue import_labels",
    "crackscout.api.doctor": "diagnose",
    "crackscout.api.explanations": "explain_frame",
    "crackscout.api.families": "roll_back",
    "crackscout.api.labels": (
        "add_class cancel_training list_classes list_rounds next_batch prelabels_for save_label skip_frame"
    ),
    "crackscout.api.live": "record watch",
    "crackscout.api.overview": "list_models status",
    "crackscout.services.station": "Station receive_through_folder",
    "crackscout.api.findings": "export_findings find_finding list_findings",
    "crackscout.services.sync": "sync sync_through_folder",
    "crackscout.api.training": "study train",
    "crackscout_edge.system.errors": "CrackscoutError",
    "crackscout_edge.pipeline.memory_card": "check_card",
    "crackscout_edge.pipeline.retakes": "list_retakes",
    "crackscout_edge.reports.issues": "list_reports",
    "crackscout_edge.pipeline.review": "add_finding merge_findings reject_detection review split_finding",
    "crackscout_edge.workspace.backup": "back_up restore",
    "crackscout_edge.workspace.frames": "resolve_frame",
    "crackscout_edge.workspace.frame_list": "list_frames",
    "crackscout_edge.workspace.rigs": "save_rig",
    "crackscout_edge.workspace.tags": "move_frames tag_frames tag_from_table",
    "crackscout_edge.workspace.workspace": "Workspace",
    "crackscout_sync.enrolment": "enrol join revoke",
}
__all__ = [
    "CrackscoutError",
    "Station",
    "Workspace",
    "add_class",
    "add_finding",
    "back_up",
    "cancel_training",
    "check_card",
    "diagnose",
    "enrol",
    "evaluate",
    "explain_frame",
    "export_findings",
    "export_frames",
    "export_queue",
    "find_finding",
    "import_labels",
    "join",
    "list_classes",
    "list_findings",
    "list_frames",
    "list_models",
    "list_reports",
    "list_retakes",
    "list_rounds",
    "merge_findings",
    "move_frames",
    "next_batch",
    "prelabels_for",
    "receive_through_folder",
    "record",
    "reject_detection",
    "resolve_frame",
    "restore",
    "review",
    "revoke",
    "roll_back",
    "save_label",
    "save_rig",
    "scan",
    "skip_frame",
    "split_finding",
    "status",
    "study",
    "sync",
    "sync_through_folder",
    "tag_frames",
    "tag_from_table",
    "train",
    "watch",
]


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names.split():
            return getattr(importlib.import_module(module), name)
    raise AttributeError(f"module 'crackscout' has no attribute {name!r}")
