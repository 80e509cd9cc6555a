"""What a workspace owes its station, most important first."""

from dataclasses import dataclass
from datetime import date

from crackscout_edge.system.errors import BadContentError
from crackscout_edge.workspace.frames import find_frame, read_original
from crackscout_edge.workspace.workspace import Workspace
from crackscout_sync.cards import write_card
from crackscout_sync.messages import Item

_TYPICAL_CARD_BYTES = 30_000

# SQLite works a subquery out only when a row reaches it, so what has been delivered costs one look-up and no more.
# Places in an inspection's top N count what has been delivered too, so the budget is not refilled as frames leave.
_OWED = """
with pool as not materialized (
    select frames.id, storage, size_bytes, score, status, inspection_id, rankings.bundle_id,
        rankings.bundle_id in (select bundle_id from families) as fresh,
        frames.id in (select frame_id from revisions) as has_revision,
        frames.id in requests or instr(record, '"urgent":') as requested,
        frames.id in evidence as is_evidence,
        exists (select 1 from deliveries where (peer, kind, item_id) = (:peer, 'original', frames.id)) as sent,
        (select iif(refusal is null, 'sent', 'refused') from deliveries
            where (peer, kind, item_id) = (:peer, 'card', frames.id)) as card
    from frames left join rankings on rankings.frame_id = frames.id
), ready as not materialized (
    select * from pool where :everything or status is not null or has_revision or id in (select frame_id from claims)
), best as (
    select id from (
        select id, row_number() over (
            partition by inspection_id order by sent desc, fresh desc, score desc, id
        ) as place
        from pool where status = 'candidate' and card is not 'refused'
    ) where place <= :top
)
select 0 as tier, 'card' as kind, id, id as frame_id, 0 as hops, :card_bytes as size,
    iif(requested, -1, status is not 'candidate') as rank, fresh, score
from ready where card is null
union all
select 1, 'revision', revisions.id, frame_id, hops, length(content), revisions.rowid, 0, 0
from revisions cross join pool on pool.id = frame_id
where card is not 'refused'
    and not exists (select 1 from deliveries where (peer, kind, item_id) = (:peer, 'revision', revisions.id))
union all
select 2, 'original', id, id, 0, size_bytes,
    case when requested then 0 when has_revision then 1 when is_evidence then 2
        when status = 'candidate' then 3 else 4 end,
    fresh, score
from ready
where storage != 'none' and not sent and card is not 'refused' and (:everything or (:top is not 0 and not :spent and (
    (status = 'candidate' and (:top is null or id in best)) or has_revision or is_evidence
    or (:top is null and status = 'manual' and (
        select detection_count from predictions where (frame_id, bundle_id) = (ready.id, ready.bundle_id)
    ))
)) or requested)"""


@dataclass(frozen=True)
class Backlog:
    items: dict[str, int]  # by kind
    size_bytes: int


@dataclass(frozen=True)
class Outbox:
    workspace: Workspace
    everything: bool = False  # duplicates too, whatever the budgets

    def owed(self, limit: int = -1) -> list[Item]:
        """Cards, labels and verdicts, then originals: urgent or asked for, labelled, evidence, the best candidates."""
        order = "tier, rank, fresh desc, score desc, id"
        query = f"select kind, id, frame_id, hops from ({_OWED}) order by {order} limit :limit"
        rows = self.workspace.db.conn.execute(query, self._parameters() | {"limit": limit})
        return [Item(kind=kind, id=item_id, frame_id=frame_id, hops=hops) for kind, item_id, frame_id, hops in rows]

    def backlog(self) -> Backlog:
        """What will go sooner or later, also if today's budget is spent."""
        query = f"select kind, count(*), sum(size) from ({_OWED}) group by kind"
        rows = self.workspace.db.conn.execute(query, self._parameters() | {"spent": False}).fetchall()
        return Backlog({kind: count for kind, count, _ in rows}, sum(size for *_, size in rows))

    def content_of(self, item: Item) -> bytes:
        stored = find_frame(self.workspace, item.frame_id)
        if stored is None:
            raise BadContentError("its frame has been forgotten")
        if item.kind == "revision":
            return str(self.workspace.value("select content from revisions where id = ?", item.id)).encode()
        return write_card(self.workspace, stored) if item.kind == "card" else read_original(self.workspace, stored)

    def settle(self, item: Item, epoch: str | None, receipt: int | None, refusal: str | None) -> None:
        self.workspace.sql(
            "insert or replace into deliveries select ?, ?, ?, id, ?, ?, ? from frames where id = ?",
            *(self._peer, item.kind, item.id, epoch, receipt, refusal, item.frame_id),
        )

    def receipts(self) -> dict[str, int]:
        query = "select epoch, max(receipt) from deliveries where peer = ? and epoch is not null group by epoch"
        return dict(self.workspace.sql(query, self._peer))

    def owe_again(self, lost: dict[str, int]) -> None:
        """What a station restored from a backup no longer has."""
        rows = [(self._peer, epoch, last) for epoch, last in lost.items()]
        self.workspace.sql_many("delete from deliveries where peer = ? and epoch = ? and receipt > ?", rows)

    def retry_refused(self) -> None:
        self.workspace.sql("delete from deliveries where peer = ? and refusal is not null", self._peer)

    def refusals(self) -> dict[str, int]:
        query = "select refusal, count(*) from deliveries where peer = ? and refusal is not null group by refusal"
        return dict(self.workspace.sql(query, self._peer))

    def sent_today(self) -> int:
        day, _, count = (self.workspace.fact("bytes sent") or "").partition(" ")
        return int(count) if day == date.today().isoformat() else 0

    def count_sent(self, size: int) -> None:
        with self.workspace.writing():
            self.workspace.set_fact("bytes sent", f"{date.today()} {self.sent_today() + size}")

    def allowance(self) -> float:
        """Bytes of originals that today's budget still allows."""
        budget = self.workspace.settings.sync.megabytes_per_day
        return float("inf") if budget is None or self.everything else budget * 1e6 - self.sent_today()

    @property
    def _peer(self) -> str | None:
        return self.workspace.fact("station")

    def _parameters(self) -> dict[str, object]:
        return {
            "peer": self._peer,
            "everything": self.everything,
            "top": self.workspace.settings.sync.originals_per_inspection,
            "spent": self.allowance() <= 0,
            "card_bytes": _TYPICAL_CARD_BYTES,
        }
