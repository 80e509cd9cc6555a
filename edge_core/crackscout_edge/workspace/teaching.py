"""What people have taught the second look here: verdicts as examples, and the heads of area classes."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Mapping

from crackscout_edge.inference.second_look.appearance import Impression
from crackscout_edge.inference.second_look.correction import Correction
from crackscout_edge.inference.second_look.heads import Head, Heads, JudgedFinding
from crackscout_edge.survey.statements import FindingEdit, Statement, Verdict, standing
from crackscout_edge.workspace.bundles import current_bundle_ids, current_heads
from crackscout_edge.workspace.workspace import Workspace

_MOST_EXAMPLES = 400  # of one verdict on one kind of defect, the latest; a fit's time grows with their cube


def add_verdict(workspace: Workspace, revision_id: str, edit: FindingEdit | Verdict) -> None:
    """Files a statement on a finding's state, so that a refit need not read every revision."""
    if isinstance(edit, FindingEdit) and "state" in edit.values:
        kind, impression = edit.example or (None, (None, None))
        workspace.sql(
            "insert into verdicts values (?, ?, ?, ?, ?, ?, ?)",
            *(revision_id, edit.values["state"], edit.generation, json.dumps(edit.replaces), kind, *impression),
        )


def _own_examples(workspace: Workspace, family: str) -> list[JudgedFinding]:
    """Returns each finding's standing verdict, the latest last."""
    rows = workspace.sql(
        """select revision_id, hops, finding_id, state, replaces, generation, verdicts.kind, probability, appearance
        from verdicts cross join statements using (revision_id) cross join revisions on revisions.id = revision_id
        cross join frames on frames.id = frame_id cross join inspections on inspections.id = inspection_id
        cross join sites on sites.name = site where family = ? order by verdicts.rowid""",
        family,
    )
    statements, examples = [], {}
    for number, hops, finding_id, state, replaces, generation, kind, probability, appearance in rows:
        values = {"state": state, "finding": finding_id}
        statements.append(Statement(number, hops, "", "", values, frozenset(json.loads(replaces)), generation))
        if appearance and state != "unreviewed":
            examples[number] = JudgedFinding(number, kind, state == "confirmed", Impression(probability, appearance))
    in_force = {
        *{statement.values["finding"]: statement.id for statement in reversed(standing(statements, "state"))}.values()
    }
    return [example for number, example in examples.items() if number in in_force]


def taught_heads(workspace: Workspace, family: str) -> Heads | None:
    """Returns the family's heads with every verdict that they should learn from: the bundle's, then those held here."""
    if not (heads := current_heads(workspace, family)):
        return None
    query = "select id from revisions where id in (select value from json_each(?))"
    held = set(workspace.column(query, json.dumps([item.revision_id for item in heads.examples])))
    groups = defaultdict(list)
    # What is held here may since have been taken back.
    for item in [*(item for item in heads.examples if item.revision_id not in held), *_own_examples(workspace, family)]:
        groups[item.kind, item.is_real].append(item)
    examples = tuple(item for key in sorted(groups) for item in groups[key][-_MOST_EXAMPLES:])
    return heads.model_copy(update={"examples": examples})


def corrections_of(workspace: Workspace, family: str) -> Mapping[str, Correction]:
    """Returns what verdicts teach, by kind of defect. It is fitted again only when they have changed."""

    def fit() -> dict[str, Correction]:
        examples = heads.examples if (heads := taught_heads(workspace, family)) else ()
        kinds = {item.kind for item in examples}
        return {kind: Correction([item for item in examples if item.kind == kind]) for kind in kinds}

    latest = "select count(*) || (select revision_id from verdicts order by rowid desc limit 1) from verdicts"
    version = workspace.value(latest), current_bundle_ids(workspace).get(family)
    return workspace.remembered(("corrections", family), version, fit)


def save_area_head(workspace: Workspace, family: str, name: str, head: Head) -> None:
    workspace.sql(
        "insert into area_heads values (?1, ?2, ?3) on conflict do update set head = ?3",
        *(family, name, head.model_dump_json()),
    )


def forget_area_head(workspace: Workspace, family: str, name: str) -> bool:
    """Returns False if none was taught here."""
    return bool(workspace.sql("delete from area_heads where (family, name) = (?, ?)", family, name).rowcount)
