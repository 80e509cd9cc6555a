"""What has reached the station. Delivery is keyed by (item, peer), and only the station now joined counts.

A row says that the station confirmed the item (a receipt and no refusal), that the item cannot go (a refusal), or
that it is owed again, as when the station has lost it (neither). Other queries take these states from the SQL here.
"""

from typing import Literal

from crackscout_edge.workspace.workspace import Workspace

Kind = Literal["card", "revision", "survey", "original"]
Delivery = Literal["none", "card", "original"]  # the most of a frame that the office has

# Of a row of revisions: it is a label or speaks of a finding, so its frame's original is worth having.
ABOUT_PIXELS_SQL = "kind not in ('frame', 'element', 'site')"
_STATION = "(select value from facts where name = 'station')"
_STATE = "case when refusal is not null then 'refused' when receipt is null then 'lost' else 'delivered' end"
_UNDELIVERED = f"deliveries indexed by undelivered where (receipt is null or refusal is not null) and peer = {_STATION}"
_LOST_FOR_GOOD = "the station was restored without it, and the quota has freed it here"


def state_sql(kind: Kind, item_id: str) -> str:
    """Returns SQL for the state of the item whose id is the column `item_id`: delivered, refused, lost or unsent."""
    row = f"(peer, kind, item_id) = ({_STATION}, '{kind}', {item_id})"
    return f"coalesce((select {_STATE} from deliveries where {row}), 'unsent')"


def unsettled_sql(kind: Kind, item_ids: str) -> str:
    """Returns a query for those ids that are unsent or lost, of the ones that the query `item_ids` selects."""
    # In order, SQLite walks two indexes side by side, which is four times quicker than a look-up for each id.
    return f"""{item_ids} except select item_id from deliveries
        where (peer, kind) = ({_STATION}, '{kind}') and coalesce(receipt, refusal) is not null order by 1 limit -1"""


def ids_sql(kind: Kind, state: Literal["refused", "lost"]) -> str:
    """Returns a query for the ids of the few items that are in this state."""
    return f"select item_id from {_UNDELIVERED} and kind = '{kind}' and {_STATE} = '{state}'"


def is_delivered_sql(kind: Kind, item_id: str) -> str:
    return f"({state_sql(kind, item_id)} = 'delivered')"


# The `Delivery` of a row of frames. What a station has received is at the office, unless it has a station of its own.
DELIVERY_SQL = f"""case when {_STATION} is null
        then case when origin = '' then 'none' when storage = 'none' then 'card' else 'original' end
    when {is_delivered_sql("original", "frames.id")} then 'original'
    when {is_delivered_sql("card", "frames.id")} then 'card' else 'none' end"""


def station_of(workspace: Workspace) -> str | None:
    """Returns the id of the station that this workspace has joined."""
    return workspace.fact("station")


def set_station(workspace: Workspace, station_id: str) -> None:
    workspace.set_fact("station", station_id)


def delivery_of(workspace: Workspace, frame_id: str) -> Delivery:
    return workspace.value(f"select {DELIVERY_SQL} from frames where id = ?", frame_id) or "none"


def count_deliveries(workspace: Workspace) -> dict[Delivery, int]:
    """Counts the frames by `Delivery`."""
    counts: dict[Delivery, int] = {"none": 0, "card": 0, "original": 0}
    if station_of(workspace):
        cards, originals = (  # from the deliveries alone, as a look-up for each frame is five times slower
            f"select item_id from deliveries where (peer, kind) = ({_STATION}, '{kind}') and {_STATE} = 'delivered'"
            for kind in ("card", "original")
        )
        counts["card"] = workspace.value(f"select count(*) from ({cards} except {originals} order by 1 limit -1)")
        counts["original"] = workspace.value(f"select count(*) from ({originals})")
    else:
        counts |= dict(workspace.sql(f"select {DELIVERY_SQL}, count(*) from frames where origin != '' group by 1"))
    return counts | {"none": workspace.value("select count(*) from frames") - sum(counts.values())}


def record_receipt(
    workspace: Workspace, kind: Kind, item_id: str, frame_id: str, receipt: tuple[str, int] | None, refusal: str | None
) -> None:
    """Settles an item, with the station's (epoch, number), a refusal, or both."""
    workspace.sql(
        f"insert or replace into deliveries select {_STATION}, ?, ?, id, ?, ?, ? from frames where id = ?",
        *(kind, item_id, *(receipt or (None, None)), refusal, frame_id),
    )


def highest_receipts(workspace: Workspace) -> dict[str, int]:
    """Returns the highest receipt held from each of the station's epochs."""
    query = f"select epoch, max(receipt) from deliveries where peer = {_STATION} and epoch is not null group by epoch"
    return dict(workspace.sql(query))


def mark_lost(workspace: Workspace, remembered: dict[str, int]) -> None:
    """Notes what a restored station no longer has: in each epoch, all after the last receipt that it remembers."""
    later, rows = f"peer = {_STATION} and epoch = ? and receipt > ?", list(remembered.items())
    with workspace.writing():
        workspace.sql_many(f"delete from deliveries where {later} and refusal is not null", rows)
        workspace.sql_many(
            f"""update deliveries set epoch = null, receipt = null, refusal = (
                select '{_LOST_FOR_GOOD}' from frames where id = frame_id and kind = 'original' and storage = 'none'
            ) where {later}""",
            rows,
        )


def retry_refused(workspace: Workspace) -> None:
    workspace.sql(f"delete from deliveries where peer = {_STATION} and refusal is not null")


def retry_unreadable(workspace: Workspace, frame_id: str) -> None:
    """Owes again an original that could not be read here when its turn came. It had been due, as a lost one is."""
    unreadable = "frame_id = ? and kind = 'original' and receipt is null"
    workspace.sql(f"update deliveries set refusal = null where {unreadable}", frame_id)


def count_refusals(workspace: Workspace) -> dict[str, int]:
    """Counts the items that cannot go, by reason."""
    query = f"select refusal, count(*) from {_UNDELIVERED} and refusal is not null group by 1"
    return dict(workspace.sql(query))
