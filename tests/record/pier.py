"""Syncing the flown pier of conftest.py, and reading its findings."""

import crackscout
from crackscout import get_finding
from crackscout.services.scorer import Scorer
from tests.sync.conversation import Conversation


def sync(device, office):
    with Scorer(device) as scorer:
        scorer.wait()
    Conversation(device, office).finish()


def rows(workspace, *keys, **where):
    return {row["id"]: [row[key] for key in keys] for row in crackscout.list_findings(workspace, **where)}


def longest(workspace):
    return get_finding(workspace, max(crackscout.list_findings(workspace), key=lambda row: row["length"] or 0)["id"])
