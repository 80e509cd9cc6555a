"""A round's last steps: fine-tune on labels and verdicts, then release only what beats the current bundle."""

import time
from dataclasses import asdict, replace

from crackscout_edge.inference.bundle import Bundle
from crackscout_edge.pipeline.rank import rank
from crackscout_edge.pipeline.rounds import hold_out_groups
from crackscout_edge.pipeline.training_verdicts import TrainingVerdicts
from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.system.progress import Progress, no_progress
from crackscout_edge.system.settings import TrainingSettings
from crackscout_edge.workspace import bundles, queue
from crackscout_edge.workspace.training_lock import training_lock
from crackscout_edge.workspace.validation import LabelSets, reviewed_findings
from crackscout_edge.workspace.workspace import Workspace
from crackscout_models import publishing
from crackscout_models.gate import RoundReport
from crackscout_models.publishing import RoundResult

_NOTE_PROGRESS_EVERY_S = 1.0


def run_round(
    workspace: Workspace,
    parent: Bundle,
    settings: TrainingSettings,
    progress: Progress = no_progress,
    *,
    gated: bool = True,
    round_id: int | None = None,
) -> RoundReport:
    """Closes the current round. After an interruption it stays in training, and the next call goes on from there.

    With a `round_id` it trains only that round, and only if nobody has stopped or closed it.
    """
    family = parent.family
    in_use = bundles.current_bundle_ids(workspace).get(family)
    with training_lock(workspace, family):
        labels, verdicts = _training_data(workspace, parent)  # asking too early leaves the round as it is
        round_id = _begin(workspace, parent, round_id)
        try:
            noting = _noting(workspace, round_id, progress)
            result = _train_and_judge(workspace, parent, labels, verdicts, settings, noting, gated)
            # All in one transaction: a cancel or rollback comes either before it, and holds, or after it.
            with workspace.writing():
                if not queue.change_state(workspace, round_id, ["training"], "closed"):
                    raise _stopped(workspace, round_id)
                if bundles.current_bundle_ids(workspace).get(family) != in_use:
                    raise CrackscoutError(f"another {family} model was put in use during the training")
                report = _release(workspace, round_id, result)
        except Exception as error:
            queue.change_state(workspace, round_id, ["training"], "stopped", str(error))
            raise
        for state_file in (workspace.root / "training").glob(f"{family}.*.state"):
            state_file.unlink()
        return report


def _begin(workspace: Workspace, parent: Bundle, round_id: int | None) -> int:
    expected: list[queue.State] = ["labelling", "training"]
    with workspace.writing():
        if round_id is None:
            current = queue.current_round(workspace, parent.family)
            round_id = (current or queue.add_round(workspace, parent.family, parent.id, "imported", [])).id
            expected.append("stopped")
        if not queue.change_state(workspace, round_id, expected, "training"):
            raise _stopped(workspace, round_id)
        publishing.abandon_trial(workspace, parent.family, "the next training began before it was judged")
    return round_id


def _stopped(workspace: Workspace, round_id: int) -> CrackscoutError:
    return CrackscoutError(queue.note_of(workspace, round_id) or "the next round has begun")


def _training_data(workspace: Workspace, parent: Bundle) -> tuple[LabelSets, TrainingVerdicts]:
    family = parent.family
    if not bundles.checkpoint_path(workspace, parent.id).exists():
        raise CrackscoutError(f"the current {family} model was trained elsewhere, and only that workspace can train it")
    if has_any := bool(LabelSets.of(workspace, family).training or reviewed_findings(workspace, family)):
        rank(workspace, parent)
    with workspace.writing():  # an error undoes it, so groups are set aside only for a training that takes place
        if has_any:
            hold_out_groups(workspace, parent)
        labels, verdicts = LabelSets.of(workspace, family), TrainingVerdicts.of(workspace, family)
        if not (labels.training or verdicts.frames or publishing.has_taught(workspace, family)):
            raise CrackscoutError(
                f"there are no training labels or verdicts for {family}; review some findings, "
                "or let `crackscout queue` say what to label"
            )
    return labels, verdicts


def _noting(workspace: Workspace, round_id: int, progress: Progress) -> Progress:
    """Returns a `Progress` that also writes to the workspace, where other processes follow and cancel a training."""
    noted_at = 0.0

    def note(stage: str, done: int, total: int) -> None:
        nonlocal noted_at
        if done == 0 or time.monotonic() - noted_at > _NOTE_PROGRESS_EVERY_S:
            noted_at = time.monotonic()
            if not queue.set_progress(workspace, round_id, stage, done, total):
                raise _stopped(workspace, round_id)
        progress(stage, done, total)

    return note


def _train_and_judge(
    workspace: Workspace,
    parent: Bundle,
    labels: LabelSets,
    verdicts: TrainingVerdicts,
    settings: TrainingSettings,
    progress: Progress,
    gated: bool,
) -> RoundResult:
    counts = {"train": len(labels.training), "val": len(labels.validation), "verdicts": verdicts.findings}
    report = RoundReport(
        parent.family, False, False, "only the second look had anything to learn", None, counts, {}, {}, 0
    )
    if not (labels.training or verdicts.frames):
        return RoundResult(report)
    progress("Starting the trainer", 0, 1)
    from crackscout_models.candidate import train_candidate  # torch takes seconds to load, so refusals come first

    return train_candidate(workspace, parent, labels, verdicts, settings, progress, gated, report)


def _release(workspace: Workspace, round_id: int, result: RoundResult) -> RoundReport:
    """Publishes the new network or puts it on trial. What the second look was taught goes out in any case."""
    report, candidate, disputes = result
    if candidate and not disputes:
        report = replace(report, published=True, bundle_id=publishing.publish(workspace, *candidate))
    else:
        report = replace(report, second_look_id=publishing.publish_second_look(workspace, report.family))
    if candidate and disputes:
        publishing.open_trial(workspace, round_id, *candidate, *disputes)
    queue.set_report(workspace, round_id, asdict(report))
    return report
