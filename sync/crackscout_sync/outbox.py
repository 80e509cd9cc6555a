"""What a workspace owes its station, most important first."""

from dataclasses import dataclass
from datetime import date

from crackscout_edge.system.errors import BadContentError
from crackscout_edge.workspace import deliveries
from crackscout_edge.workspace.frames import find_frame, read_original
from crackscout_edge.workspace.surveyed_frames import survey_to_send
from crackscout_edge.workspace.workspace import Workspace
from crackscout_sync import store
from crackscout_sync.cards import write_card
from crackscout_sync.messages import Item


@dataclass(frozen=True)
class Outbox:
    workspace: Workspace
    everything: bool = False  # duplicates too, whatever the budgets

    def owed(self, limit: int = -1) -> list[Item]:
        """Lists cards, statements, surveys, then originals: urgent or asked for, labelled, best views, candidates."""
        spent = self.allowance() <= 0
        return store.owed_items(self.workspace, everything=self.everything, budget_spent=spent, limit=limit)

    def backlog(self) -> store.Backlog:
        """Counts what will go sooner or later, also if today's budget is spent."""
        return store.backlog(self.workspace, everything=self.everything)

    def version(self) -> object:
        """Returns a value that differs whenever what is owed may. Compare it within one thread."""
        return self.workspace.change_count(), self.workspace.settings.sync, date.today()  # each day has its budget

    def content_of(self, item: Item) -> bytes:
        stored = find_frame(self.workspace, item.frame_id)
        if stored is None:
            raise BadContentError("its frame has been forgotten")
        if item.kind == "revision":
            return store.revision_text(self.workspace, item.id).encode()
        if item.kind == "survey":
            return survey_to_send(self.workspace, stored.frame.id, stored.inspection_id).model_dump_json().encode()
        return write_card(self.workspace, stored) if item.kind == "card" else read_original(self.workspace, stored)

    def settle(self, item: Item, receipt: tuple[str, int] | None, refusal: str | None) -> None:
        deliveries.record_receipt(self.workspace, item.kind, item.id, item.frame_id, receipt, refusal)

    def refusals(self) -> dict[str, int]:
        return deliveries.count_refusals(self.workspace)

    def allowance(self) -> float:
        """Returns the bytes of originals that today's budget still allows."""
        budget = self.workspace.settings.sync.megabytes_per_day
        if budget is None or self.everything:
            return float("inf")
        return budget * 1e6 - store.bytes_sent_today(self.workspace)
