"""Which findings are listed, in what order, and which of them are chosen."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, Literal

from crackscout.gui.state.findings import Cells, FindingTable, TableRow

Kind = Literal["likely", "waiting", "doubtful"]

_KINDS: dict[Kind, Callable[[TableRow], bool]] = {
    "likely": lambda row: not row.is_unlikely,
    "waiting": lambda row: row.cells.state == "unreviewed",
    "doubtful": lambda row: row.is_unlikely,
}
_NUMERIC = {"probability", "width", "size"}
PHOTO = Cells._fields.index("photo")


class FindingList:
    """The review desk's rows, with their order, filter and choice.

    A verdict changes other findings too. So that nothing jumps, a row keeps the place that it was listed in until
    the user sorts or filters again, and a chosen row stays listed.
    """

    def __init__(self) -> None:
        self.rows: dict[str, TableRow] = {}
        self.listed: list[str] = []
        self.chosen: list[str] = []
        self.current: str | None = None
        self.kind: Kind = "likely"
        self.column, self.descending = PHOTO, False
        self.similar: list[str] = []  # look-alikes, listed in place of all else
        self._left_at: str | None = None  # the current finding, before look-alikes were listed
        self._words: list[str] = []
        self._stored: dict[str, TableRow] = {}
        self._pending: dict[str, tuple[int, str]] = {}  # verdicts on their way: the request's number, and the state
        self._places: dict[str, tuple[Any, ...]] = {}

    def take(self, table: FindingTable, request: int) -> Counter[bool]:
        """Takes the answer to a request. Returns how many unreviewed findings it made doubtful (True) or likely."""
        before, self._stored = self.rows, {key: table.changed.get(key) or self._stored[key] for key in table.ids}
        self._pending = {key: word for key, word in self._pending.items() if word[0] > request}
        self.rows = dict(self._stored)
        self._apply_pending()
        self._relist()
        both = ((before[key], self.rows[key]) for key in table.changed if key in before)
        return Counter(
            new.is_unlikely
            for old, new in both
            if old.is_unlikely != new.is_unlikely and not old.has_verdict and not new.has_verdict
        )

    def set_pending_verdict(self, state: str, request: int, in_view: Collection[str] = ()) -> None:
        """Shows a verdict on the chosen before it is stored, and goes on to the next finding that awaits one."""
        self._pending |= dict.fromkeys(self.chosen, (request, state))
        self.leave_similar()
        self._apply_pending()
        self.go_on(in_view)

    def go_on(self, in_view: Collection[str] = ()) -> None:
        """Chooses the next finding that awaits a verdict. In the order of photos, each is finished before the next.

        `in_view` holds the findings of the photo on show, if that need not be the current one's best.
        """
        place = self.listed.index(self.current) if self.current else 0
        photo = self.rows[self.current].view.frame_id if self.current and self.column == PHOTO else None
        onwards = self.waiting_among((*self.listed[place:], *self.listed[:place]))
        here = [
            key for key in onwards if (key in in_view if photo and in_view else self.rows[key].view.frame_id == photo)
        ]
        self.choose((here or onwards or self.listed[place:])[:1])
        self._relist()

    def choose(self, ids: Iterable[str], current: str | None = None) -> None:
        self.chosen = [key for key in ids if key in self.rows]
        self.current = current if current in self.chosen else next(iter(self.chosen), None)
        if not set(self.chosen).issubset(self.listed):
            self._relist()

    def show_only(self, kind: Kind, words: str) -> None:
        """Lists those of a kind whose cells or note hold each of the words."""
        self.kind, self._words, self.similar = kind, words.casefold().split(), []
        self._start_again()

    def sort_by(self, column: int, *, descending: bool) -> None:
        self.column, self.descending, self.similar = column, descending, []
        self._start_again()

    def show_similar(self, example: str, alike: Sequence[str]) -> None:
        """Lists a finding and its look-alikes alone, and chooses those that have no verdict."""
        self._left_at = self._left_at if self.similar else self.current
        self.similar = [key for key in (example, *alike) if key in self.rows]
        self.choose(key for key in self.similar if not self.rows[key].has_verdict)
        self._relist()

    def leave_similar(self) -> None:
        """Stops listing look-alikes, and goes back to where the user was."""
        if self.similar:
            self.similar = []
            self.choose([self._left_at] if self._left_at and self._left_at in self.rows else self.chosen[:1])
            self._relist()

    def waiting_among(self, ids: Iterable[str]) -> list[str]:
        """Returns those that pass the filter and have no verdict."""
        return [key for key in ids if key in self.rows and self._awaits(key)]

    def count(self, kind: Kind) -> int:
        return sum(map(_KINDS[kind], self.rows.values()))

    def _awaits(self, key: str) -> bool:
        return not self.rows[key].has_verdict and self._passes(self.rows[key])

    def _passes(self, row: TableRow) -> bool:
        if not _KINDS[self.kind](row) or not self._words:
            return _KINDS[self.kind](row)
        text = " ".join((*row.cells, row.note)).casefold()
        return all(word in text for word in self._words)

    def _apply_pending(self) -> None:
        for key, (_, state) in self._pending.items():
            if (row := self.rows.get(key)) and row.cells.state != state:
                self.rows[key] = row._replace(cells=row.cells._replace(state=state), is_unlikely=False)

    def _start_again(self) -> None:
        """Sorts anew. Only the current row stays chosen, so that no verdict falls on rows now out of sight."""
        self._places = {}
        self.chosen = [self.current] if self.current and self._passes(self.rows[self.current]) else []
        self._relist()
        self.choose(self.chosen or self.listed[:1])

    def _relist(self) -> None:
        before, kept = self.listed, {key for key in self.chosen if key in self.rows}
        if self.similar:
            self.listed = [key for key in self.similar if key in self.rows]
            self.listed += sorted(kept.difference(self.listed))
        else:
            self.listed = [key for key, row in self.rows.items() if key in kept or self._passes(row)]
            self._places |= {key: self._place(self.rows[key]) for key in self.listed if key not in self._places}
            self.listed.sort(key=self._places.__getitem__, reverse=self.descending)
        if self.current and self.current not in kept:  # it is gone, so its neighbour takes over
            place = before.index(self.current) if self.current in before else 0
            self.current = next(iter(kept or self.listed[min(place, len(self.listed) - 1) :]), None)
            self.chosen = self.chosen if kept else [self.current] if self.current else []
        self.chosen = [key for key in self.chosen if key in self.rows]

    def _place(self, row: TableRow) -> tuple[Any, ...]:
        """Returns a row's sort key. Ties go by photo, and then the widest, or the likeliest of the doubtful."""
        name = Cells._fields[self.column]
        first = getattr(row, name) if name in _NUMERIC else row.cells[self.column].casefold()
        urgency = (-row.probability, 0) if row.is_unlikely else (-row.width, -row.size)
        return first, row.cells.photo, row.view.frame_id, row.cells.state == "outvoted", *urgency, row.cells.id
