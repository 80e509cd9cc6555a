"""Training, the gate's verdicts, releases and classes."""

from functools import partial

from crackscout import (
    CrackscoutError,
    ModelRow,
    RoundRow,
    Workspace,
    add_class,
    cancel_training,
    list_classes,
    list_models,
    list_rounds,
    roll_back,
    validation_score,
)
from crackscout.gui import dialogs, jobs
from crackscout.gui.office.learning_curve import LearningCurve
from crackscout.gui.page import FamilyPage
from crackscout.gui.session import Session
from crackscout.gui.widgets import STRETCH, Table, bar, button, card, column, row, say, text
from crackscout.phrases import as_sentence, describe_round

Found = tuple[list[RoundRow], list[ModelRow], list[str]]


class ModelsPage(FamilyPage):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._is_training = False
        self.train_button, self.cancel_button = (
            button("Train now", self._train, "primary"),
            button("Cancel", self._cancel),
        )
        self.verdict, self._advice, self._classes, self._progress = text(), text(role="muted"), text(), bar()
        self.curve, self.rounds = LearningCurve(), Table("Round", "Labels", "Cost", "Gain", "Outcome")
        self.releases = Table("Release", "Labels", "Score", "")
        training = card(
            "Training",
            self.verdict,
            self._progress,
            self._advice,
            STRETCH,
            row(self.families, self.train_button, self.cancel_button, STRETCH),
        )
        releases = card("Releases", self.releases, row(button("Use the chosen one", self._roll_back), STRETCH))
        classes = card("Classes", row(self._classes, button("Add…", self._add_class), grow=self._classes))
        left, right = (
            column(training, releases, classes, grow=releases),
            column(card("Learning curve", self.curve, grow=self.curve), card("Rounds", self.rounds)),
        )
        right.setStretch(0, 1)
        right.setStretch(1, 1)
        both = row(left, right, margin=10)
        both.setStretch(0, 2)
        both.setStretch(1, 3)
        self.setLayout(both)
        session.training.changed.connect(self._show_buttons)

    def refresh(self) -> None:
        self.session.reads.run(partial(_read, self.workspace, self.family), self._take, "models")

    def _take(self, found: Found) -> None:
        rounds, models, classes = found
        self._classes.setText(", ".join(classes))
        self.releases.fill(
            {
                item["id"]: (
                    item["release"] or "seed",
                    item["labels"] or "-",
                    _score(item["scores"]),
                    "in use" if item["current"] else "came with the upgrade" if item["new_seed"] else "",
                )
                for item in reversed(models)
            }
        )
        self.rounds.fill({str(item["number"]): _round_row(item) for item in reversed(rounds)})
        reports = [item["report"] for item in rounds if item["report"]]
        points = [
            (report["labels"]["train"], validation_score(report["after"] if report["published"] else report["before"]))
            for report in reports
        ]
        self.curve.show_points([(0, validation_score(reports[0]["before"])), *points] if reports else [])
        last = next(
            (item for item in reversed(rounds) if item["report"] or item["state"] not in ("labelling", "closed")), None
        )
        self._is_training = last is not None and last["state"] == "training"
        if last:
            words = as_sentence(describe_round(last))
            role = "" if self._is_training else "good" if last["report"] and last["report"]["published"] else "danger"
            say(self.verdict, words[0].upper() + words[1:], role)
        else:
            say(self.verdict, "Label a batch, then train. A new model is used only if it proves better.", "muted")
        _, done, total = (last and last["progress"]) or ("", 0, 0)
        self._progress.setRange(0, total if total > 1 else 0)
        self._progress.setValue(done)
        self._advice.setText(f"Consider stopping: {rounds[-1]['advice']}." if rounds and rounds[-1]["advice"] else "")
        self._show_buttons()

    def _show_buttons(self) -> None:
        is_busy = self._is_training or self.session.training.is_busy
        self.train_button.setEnabled(not is_busy)
        self.cancel_button.setEnabled(self._is_training)
        self._progress.setVisible(is_busy)

    def _train(self) -> None:
        self._progress.setRange(0, 0)
        self.session.training.run(
            "Training",
            jobs.call("train", family=self.family, with_progress=True),
            lambda report: self.session.report(
                f"The new model is {'' if report.published else 'not '}published: {report.reason}."
            ),
        )

    def _cancel(self) -> None:
        self.session.write(partial(cancel_training, self.workspace, self.family))

    def _roll_back(self) -> None:
        if not self.releases.chosen:
            raise CrackscoutError("choose a release first")
        notice = "That release is now in use. Devices follow at their next contact."
        self.session.write(partial(roll_back, self.workspace, self.family, self.releases.chosen[0]), notice)

    def _add_class(self) -> None:
        if name := dialogs.words(self, "New class", "Its name, such as spalling"):
            notice = f"Labels may now use {name}, and the next training teaches it."
            self.session.write(partial(add_class, self.workspace, name, self.family), notice)


def _read(workspace: Workspace, family: str) -> Found:
    classes = list_classes(workspace, family).names
    return (
        list_rounds(workspace, family),
        [item for item in list_models(workspace) if item["family"] == family],
        classes,
    )


def _score(scores: dict[str, float]) -> str:
    return f"{validation_score(scores):.3f}" if scores else "-"


def _round_row(item: RoundRow) -> tuple[object, ...]:
    gain = f"{item['report']['gain']:+.3f}" if item["report"] else "-"
    batch = (item["labelled"], f"{item['cost']:g}") if item["cost"] else ("-", "-")  # imported labels have no batch
    return item["number"], *batch, gain, describe_round(item)
