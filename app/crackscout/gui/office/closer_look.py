"""The regions that are most worth a closer look: the round's requests, one frame at a time."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QStackedLayout

from crackscout import (
    Box,
    Classes,
    Prelabel,
    RoundStatus,
    Route,
    Task,
    Workspace,
    list_classes,
    round_status,
    skip_frame,
)
from crackscout.gui import jobs
from crackscout.gui.office.editor import Editor
from crackscout.gui.page import FamilyPage
from crackscout.gui.pictures import Picture
from crackscout.gui.session import Session
from crackscout.gui.state import draft as drafts
from crackscout.gui.state.draft import Draft
from crackscout.gui.widgets import STRETCH, button, column, framed, message, one_of, row, shortcut, text
from crackscout.phrases import ROUTE_NAMES, count, describe_advice, describe_held_out, describe_minutes, duration
from crackscout_edge.reports.rows import file_name

_QUEUES: dict[Route | None, str] = {None: "All", "box": "Boxes", "mask": "Outlines", "dual": "Both"}


class CloserLook(FamilyPage):
    """Shows each requested frame in the editor, and saves its label. `bar` holds the queues, for the page to place."""

    training_wanted = Signal()
    requests_changed = Signal(object)  # the frames that await a closer look

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.editor = Editor(session)
        self.batch: RoundStatus | None = None
        self._queue: Route | None = None
        self._open: tuple[str, Route] | None = None
        self._previous: tuple[str, Route] | None = None
        self._asked_for: tuple[str, Route] | None = None  # a frame outside the queue's order
        self._leaving: set[str] = set()  # done here, though the last reading of the queue may not know it yet
        self._region: Box | None = None
        self._prelabels: dict[str, list[list[Prelabel]]] = {}  # of the next frame, read ahead
        self.queue_buttons = {
            route: button(name, partial(self._choose_queue, route)) for route, name in _QUEUES.items()
        }
        one_of(self, list(self.queue_buttons.values()))
        self.left, self.title, self.task = message(2, "muted"), text(role="heading"), message(2)
        self._whole = button("Whole frame is right (W)", partial(self._act, self._save))
        self._back = button("Back (Q)", lambda: self.open_frame(*self._previous) if self._previous else None)
        accept = button("Accept (Enter)", self._accept, "primary")
        nothing, skip = (
            button("Nothing here (N)", partial(self._act, self._nothing_here)),
            button("Skip (S)", partial(self._act, self._skip)),
        )
        for keys, target in {
            "Return": accept,
            "Enter": accept,
            "Space": accept,
            "N": nothing,
            "S": skip,
            "W": self._whole,
            "Q": self._back,
        }.items():
            shortcut(self.editor, keys, target.click)
        side = column(
            self.title,
            self.task,
            text("This teaches the model, and confirms no finding.", "muted"),
            self.editor.side,
            self._whole,
            nothing,
            row(self._back, skip),
            accept,
            grow=self.editor.side,
        )
        self.editor.edited.connect(self._keep_draft)
        self.message, self._detail = text(role="title"), text(role="muted")
        for label in (self.message, self._detail):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._next_batch = button("Choose regions to check", self._start_batch, "primary")
        self._train = button("Go to training", self.training_wanted.emit, "primary")
        self._stack = QStackedLayout()
        actions = row(STRETCH, self._next_batch, self._train, STRETCH)
        self._stack.addWidget(
            framed(column(STRETCH, self.message, self._detail, text(), actions, STRETCH, margin=24), "card")
        )
        self._stack.addWidget(framed(row(self.editor, framed(side, width=250), grow=self.editor)))
        self.bar = row(self.left, self.families, *self.queue_buttons.values(), grow=self.left)
        self.setLayout(column(self._stack))

    def refresh(self) -> None:
        # Behind the writes, so that it sees every label given so far.
        read = partial(_status_and_classes, self.workspace, self.family)
        self.session.writes.run(read, partial(self._take, set(self._leaving)), "batch")
        if self._open:
            self._show_picture(self._open[0])

    def hideEvent(self, event: QHideEvent) -> None:
        """Drops a frame that was not edited, since verdicts given elsewhere change its pre-labels."""
        self._prelabels = {}
        if not event.spontaneous() and not (self.editor.draft and self.editor.draft.clicks):
            self._open = self._asked_for = None
            self.editor.open(None)

    def route_of(self, frame_id: str) -> Route:
        return next((task.route for task in self._waiting(None) if task.frame_id == frame_id), "dual")

    def open_frame(self, frame_id: str, route: Route, family: str | None = None) -> None:
        self._asked_for = frame_id, route
        if family:
            self.families.setCurrentIndex(max(0, self.families.findData(family)))
        self._go_on()

    def _take(self, left_before: set[str], read: tuple[RoundStatus, Classes]) -> None:
        self.batch, classes = read
        self._leaving -= left_before  # so a label that could not be saved comes back
        self.editor.offer_classes(classes)
        self._go_on()

    def _waiting(self, route: Route | None) -> list[Task]:
        tasks = self.batch.tasks if self.batch else []
        return [
            task
            for task in tasks
            if task.status == "waiting" and task.frame_id not in self._leaving and route in (None, task.route)
        ]

    def _choose_queue(self, route: Route | None) -> None:
        self._queue, self._asked_for = route, None
        self._go_on()

    def _go_on(self) -> None:
        if self.batch is None:
            return
        for route, target in self.queue_buttons.items():
            target.setText(f"{_QUEUES[route]}  {len(self._waiting(route))}")
        self.requests_changed.emit({task.frame_id for task in self._waiting(None)})
        waiting = self._waiting(self._queue)
        minutes = sum(self.batch.minutes[task.route] for task in waiting)
        self.left.setText(f"{count(len(waiting), 'frame')} left, about {duration(60 * minutes)}" if waiting else "")
        wanted = self._asked_for or next(((task.frame_id, task.route) for task in waiting), None)
        self._stack.setCurrentIndex(wanted is not None)
        if wanted is None:
            self._show_message(self.batch)
        if wanted != self._open and self.isVisible():
            self._open = wanted
            self.editor.open(None)
            if wanted:
                self.title.setText("Opening…")
                self.task.clear()
                self._read_draft(*wanted)
                self._show_picture(wanted[0])

    def _read_draft(self, frame_id: str, route: Route) -> None:
        def read(offered: list[list[Prelabel]]) -> None:
            self.session.writes.run(partial(Draft.read, self.workspace, frame_id, route, offered), self._take_draft)

        ready, self._prelabels = self._prelabels.get(frame_id), {}
        if ready:
            read(ready)
        else:
            self.session.surveying.run("Measuring", partial(drafts.read_prelabels, frame_id), read)
        for following in [task.frame_id for task in self._waiting(self._queue) if task.frame_id != frame_id][:1]:
            keep = partial(self._prelabels.__setitem__, following)
            self.session.surveying.run("Reading ahead", partial(drafts.read_prelabels, following), keep)

    def _show_message(self, batch: RoundStatus) -> None:
        is_training, elsewhere = batch.round is not None and batch.round.state == "training", bool(self._waiting(None))
        if elsewhere:
            words = "This queue is done", "The other queues still hold frames."
        elif is_training or batch.ready_to_train:
            words = (
                "This batch is checked",
                "A model is being trained on it." if is_training else "Now train a model on it.",
            )
        else:
            words = (
                "No closer look is asked for",
                "crackscout picks the regions whose pixels would teach the model most.",
            )
        notes = [words[1], describe_advice(batch.advice)]
        if not elsewhere and not is_training and not batch.ready_to_train:
            notes += [f"A round takes {describe_minutes(batch.minutes_needed)}.", describe_held_out(batch.held_out)]
        self.message.setText(words[0])
        self._detail.setText("\n".join(filter(None, notes)))
        self._train.setVisible(not elsewhere and (is_training or batch.ready_to_train))
        self._next_batch.setVisible(not elsewhere and not is_training and not batch.ready_to_train)

    def _start_batch(self) -> None:
        job = jobs.call("next_batch", self.family, with_progress=True)
        self.session.chores.run("Choosing regions", job, lambda _: self.session.poll())

    def _show_picture(self, frame_id: str) -> None:
        if self.isVisible():
            following = [task.frame_id for task in self._waiting(self._queue) if task.frame_id != frame_id][:2]
            self.session.pictures.show(frame_id, self._take_picture, following)

    def _take_picture(self, picture: Picture) -> None:
        is_new = not self.editor.canvas.picture or self.editor.canvas.picture.frame_id != picture.frame_id
        self.editor.canvas.show_picture(picture)
        if is_new:
            self.editor.canvas.fit(self.editor.draft.region if self.editor.draft else None)

    def _take_draft(self, draft: Draft) -> None:
        if self._open and draft.stored.frame.id == self._open[0] and self.editor.draft is None:
            self.editor.open(draft)
            self.editor.canvas.setFocus()
            self._region = None
            self.title.setText(f"Check {ROUTE_NAMES[draft.route].lower()}")
            self._back.setEnabled(self._previous is not None)
            self._show_region()

    def _keep_draft(self) -> None:
        if draft := self.editor.draft:
            self.session.writes.run(partial(drafts.keep, self.workspace, draft.stored.frame.id, draft.snapshot()))
        self._show_region()

    def _show_region(self) -> None:
        if draft := self.editor.draft:
            step = f", region {len(draft.sketch.checked) + 1} of {len(draft.regions)}" if draft.region else ""
            self.task.setText(file_name(draft.stored.frame.path)[-28:] + step)
            self._whole.setVisible(bool(draft.regions))
            if draft.region != self._region:
                self._region = draft.region
                self.editor.canvas.fit(draft.region)

    def _act(self, action: Callable[[Draft], None]) -> None:
        """Acts only on a frame that can be seen, so that a hasty key accepts nothing unseen."""
        draft, picture = self.editor.draft, self.editor.canvas.picture
        if (
            draft
            and picture
            and picture.frame_id == draft.stored.frame.id
            and picture.lack != ""
            and not self.editor.tracing
        ):
            draft.note_activity(1)
            action(draft)

    def _accept(self) -> None:
        if not self.editor.canvas.tool.finish():
            self._act(self._check)

    def _check(self, draft: Draft) -> None:
        if draft.region:
            self.editor.apply(draft.sketch.with_checked(draft.region))
        if not draft.region:
            self._save(draft, whole_frame=not draft.regions)

    def _nothing_here(self, draft: Draft) -> None:
        self.editor.apply(draft.sketch.cleared(draft.region))
        self._check(draft)

    def _save(self, draft: Draft, *, whole_frame: bool = True) -> None:
        self._leave(
            draft,
            partial(
                drafts.accept, self.workspace, draft.stored, draft.snapshot(), draft.route, whole_frame=whole_frame
            ),
        )

    def _skip(self, draft: Draft) -> None:
        frame_id = draft.stored.frame.id
        is_queued = self.batch and any(task.frame_id == frame_id for task in self.batch.tasks)
        self._leave(draft, partial(skip_frame, self.workspace, frame_id) if is_queued else lambda: None)

    def _leave(self, draft: Draft, record: Callable[[], object]) -> None:
        self.session.write(record)
        self._leaving.add(draft.stored.frame.id)
        self._previous, self._asked_for = self._open, None
        self._go_on()
        self.refresh()


def _status_and_classes(workspace: Workspace, family: str) -> tuple[RoundStatus, Classes]:
    return round_status(workspace, family), list_classes(workspace, family)
