"""The Models screen: training, its outcomes, releases and classes."""

from functools import partial
from itertools import accumulate
from typing import NamedTuple

from PySide6.QtWidgets import QStackedLayout

from crackscout import (
    CrackscoutError,
    Dispute,
    MissingTrainerError,
    ModelRow,
    RoundReport,
    RoundRow,
    RoundStatus,
    Workspace,
    add_class,
    cancel_training,
    learnt_classes,
    list_disputes,
    list_models,
    list_rounds,
    refusal_examples,
    roll_back,
    round_status,
    validation_score,
)
from crackscout.gui import dialogs, jobs
from crackscout.gui.office.judging import Judging
from crackscout.gui.office.learning_curve import LearningCurve
from crackscout.gui.page import FamilyPage
from crackscout.gui.session import Session
from crackscout.gui.table import Table
from crackscout.gui.widgets import STRETCH, bar, button, card, column, framed, menu_button, message, row, set_text, text
from crackscout.phrases import (
    as_sentence,
    as_statement,
    describe_advice,
    describe_gain,
    describe_held_out,
    describe_minutes,
    describe_outcome,
    describe_release,
    describe_round,
    describe_teaching,
    describe_use,
)


class _ModelsState(NamedTuple):
    rounds: list[RoundRow]
    models: list[ModelRow]
    status: RoundStatus
    disputes: list[Dispute]
    examples: list[Dispute]
    detected: list[str]  # the classes that the network has learnt


class ModelsPage(FamilyPage):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._is_training = False
        self._disputes, self._examples = list[Dispute](), list[Dispute]()
        self.judge_button, self.judging = button("Judge…", self._judge), Judging(session, self._show_overview)
        self.train_button, self.cancel_button = (
            button("Train now", self._train, "primary"),
            button("Cancel", self._cancel),
        )
        self.verdict, self._advice, self._classes, self._progress = message(3), message(6, "muted"), text(), bar()
        (policy := self._progress.sizePolicy()).setRetainSizeWhenHidden(True)
        self._progress.setSizePolicy(policy)
        self._teach_button, self._teachable = menu_button("Teach from outlines", {}), list[str]()
        self.curve, self.rounds = LearningCurve(), Table("Round", "Labels", "Effort", "Gain", "Outcome")
        self.releases = Table("Release", "Labels", "Score", "")
        training = card(
            "Training",
            self.verdict,
            self._progress,
            self._advice,
            STRETCH,
            row(self.families, self.train_button, self.cancel_button, self.judge_button, STRETCH),
        )
        releases = card("Releases", self.releases, row(button("Use this release", self._roll_back), STRETCH))
        classes = card(
            "Kinds of defect",
            row(self._classes, button("Add…", self._add_class), self._teach_button, grow=self._classes),
        )
        left, right = (
            column(training, releases, grow=releases),
            column(card("Improvement", self.curve, grow=self.curve), card("Rounds", self.rounds), classes),
        )
        right.setStretch(0, 1)
        right.setStretch(1, 1)
        both = row(left, right, margin=10)
        both.setStretch(0, 2)
        both.setStretch(1, 3)
        self._views = QStackedLayout(self)
        self._views.addWidget(framed(both))
        self._views.addWidget(self.judging)
        for worker in session.training, session.installing:
            worker.changed.connect(self._show_buttons)

    def refresh(self) -> None:
        self.session.reads.run(partial(_read, self.workspace, self.family), self._take, "models")

    def _take(self, found: _ModelsState) -> None:
        rounds, models, status, self._disputes, self._examples, detected = found
        self._offer_teaching([name for name in status.classes if name not in detected])
        self._classes.setText(", ".join(status.classes))
        if not (self._disputes or self._examples):  # someone else has judged it, or trained again
            self._show_overview()
        self.releases.fill(
            {
                item["id"]: (
                    item["release"] or describe_release(0),
                    item["labels"] or "-",
                    _score(item["scores"]),
                    describe_use(item),
                )
                for item in reversed(models)
            }
        )
        self.rounds.fill({str(item["number"]): _round_row(item) for item in reversed(rounds)})
        self.curve.show_points(_curve(rounds))
        last = next(
            (item for item in reversed(rounds) if item["report"] or item["state"] not in ("labelling", "closed")), None
        )
        self._is_training = last is not None and last["state"] == "training"
        if last:
            words = as_sentence(describe_round(last))
            role = (
                ""
                if self._is_training or self._disputes
                else "good"
                if last["report"] and last["report"]["published"]
                else "danger"
            )
            set_text(self.verdict, words[0].upper() + words[1:], role)
        else:
            set_text(
                self.verdict,
                "Review findings, then train. A new model is used only if it proves better.",
                "muted",
            )
        _, done, total = (last and last["progress"]) or ("", 0, 0)
        self._progress.setRange(0, total if total > 1 else 0)
        self._progress.setValue(done)
        next_step = last["report"].get("next_step") if last and last["report"] and not self._disputes else None
        advice = (
            next_step,
            describe_advice(status.advice),
            not (self._is_training or self._disputes) and f"A round needs {describe_minutes(status.minutes_needed)}.",
            describe_held_out(status.held_out),
        )
        set_text(self._advice, " ".join(words for words in advice if words), "muted")
        self._show_buttons()

    def _show_buttons(self) -> None:
        is_busy = self._is_training or self.session.training.is_busy or self.session.installing.is_busy
        self.train_button.setEnabled(not is_busy)
        self.cancel_button.setEnabled(self._is_training)
        self._progress.setVisible(is_busy)
        self.judge_button.setText("See why…" if self._examples else "Judge…")
        self.judge_button.setEnabled(bool(self._disputes or self._examples))

    def _judge(self) -> None:
        self.judging.begin(self.family, self._disputes or self._examples, asks=bool(self._disputes))
        self._views.setCurrentWidget(self.judging)

    def _show_overview(self) -> None:
        self._views.setCurrentIndex(0)

    def _train(self) -> None:
        if self._disputes and not dialogs.agrees(self, "Train again", "Drop the model that waits to be judged?"):
            return
        self._start_training()

    def _start_training(self) -> None:
        self._progress.setRange(0, 0)
        self.session.training.run("Training", partial(jobs.train, self.family), self._end_training)

    def _end_training(self, outcome: RoundReport | MissingTrainerError) -> None:
        if isinstance(outcome, RoundReport):
            self.session.report(f"The new model is {describe_outcome(vars(outcome))}.")
            return
        question = f"{as_statement(outcome.needs)} Download it from the internet now, and then train?"
        if dialogs.agrees(self, "Install PyTorch", question):
            self.session.installing.run("Installing PyTorch", jobs.install_trainer, lambda _: self._start_training())

    def _cancel(self) -> None:
        self.session.write(partial(cancel_training, self.workspace, self.family))

    def _roll_back(self) -> None:
        if not self.releases.chosen:
            raise CrackscoutError("choose a release first")
        notice = "That release is now in use. Devices follow at their next contact."
        self.session.write(partial(roll_back, self.workspace, self.family, self.releases.chosen[0]), notice)

    def _offer_teaching(self, names: list[str]) -> None:
        self._teach_button.setEnabled(bool(names))
        if names != self._teachable:  # the menu may be open
            self._teachable, menu = names, self._teach_button.menu()
            menu.clear()
            for name in names:
                menu.addAction(name.replace("&", "&&"), partial(self._teach, name))

    def _teach(self, name: str) -> None:
        job = jobs.call("teach_area", name, self.family, with_progress=True)
        self.session.chores.run(f"Teaching {name}", job, lambda taught: self.session.report(describe_teaching(taught)))

    def _add_class(self) -> None:
        if name := dialogs.ask_text(self, "New kind of defect", "Its name, such as honeycombing"):
            notice = f"Labels may now use {name}, and the next training teaches it."
            self.session.write(partial(add_class, self.workspace, name, self.family), notice)


def _read(workspace: Workspace, family: str) -> _ModelsState:
    return _ModelsState(
        list_rounds(workspace, family),
        [item for item in list_models(workspace) if item["family"] == family],
        round_status(workspace, family),
        list_disputes(workspace, family),
        refusal_examples(workspace, family),
        [kind.name for kind in learnt_classes(workspace, family).defects],
    )


def _curve(rounds: list[RoundRow]) -> list[tuple[int, float]]:
    """Adds up the gains, since each round is judged on other evidence, and its scores compare only with each other."""
    reports = [item["report"] for item in rounds if item["report"] and item["report"]["after"]]
    taught = (report["labels"]["train"] + report["labels"].get("verdicts", 0) for report in reports)
    return [(0, 0.0), *zip(taught, accumulate(report["gain"] for report in reports), strict=True)] if reports else []


def _score(scores: dict[str, float]) -> str:
    return f"{validation_score(scores):.3f}" if scores else "-"


def _round_row(item: RoundRow) -> tuple[object, ...]:
    batch = (item["labelled"], f"{item['cost']:g}") if item["cost"] else ("-", "-")  # imported labels have no batch
    return item["number"], *batch, describe_gain(item), describe_round(item)
