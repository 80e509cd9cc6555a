"""Counts, states and results in words, the same for the commands and the app."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Any

from rich.filesize import decimal

if TYPE_CHECKING:
    from crackscout_edge.mapping.coverage import Hole
    from crackscout_edge.mapping.surface import Surface
    from crackscout_edge.pipeline.area_teaching import AreaTeaching
    from crackscout_edge.pipeline.label_import import ImportReport
    from crackscout_edge.pipeline.memory_card import CardReport
    from crackscout_edge.pipeline.scan import ScanReport
    from crackscout_edge.reports.road_rows import RoadRow

ROUTE_NAMES = {"box": "Boxes", "mask": "Outlines", "dual": "Boxes and outlines"}
DEVICE_HEADINGS = "Device", "Last contact", "Left to send", "Free disk", "Models", "Health"
_ITEM_NAMES = {"card": "preview", "revision": "label or edit", "survey": "measurement", "original": "original"}


def count(number: int, noun: str) -> str:
    """Returns a number with its noun, as in "1 frame" or "1,200 frames"."""
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun.replace(' or ', 's or ')}s"


def describe_items(by_kind: Mapping[str, int]) -> str:
    return ", ".join(count(by_kind[kind], noun) for kind, noun in _ITEM_NAMES.items() if by_kind.get(kind)) or "nothing"


def describe_card(report: "CardReport") -> str:
    """Says what the workspace has of a memory card, and why it may not be formatted."""
    if report.holds_workspace:
        return "The workspace is on this card, and would be erased with it. Scan into a workspace on another disk."
    if not report.kept and not report.not_kept:
        return "It holds no photos. Is it the right card?"
    words = f"{count(report.kept, 'photo')} copied to this computer, of which {report.at_office:,} reached the office."
    if report.damaged:
        words += f" The copy of {count(len(report.damaged), 'photo')} is damaged; scan the card again to repair it."
    if missing := len(report.not_kept) - len(report.damaged):
        words += f" There is no copy of {count(missing, 'file')}."
    return words


def duration(seconds: float) -> str:
    if seconds < 90:
        return count(round(seconds), "second")
    return count(round(seconds / 60), "minute") if seconds < 5400 else f"{seconds / 3600:.1f} hours"


def describe_outcome(report: Mapping[str, Any]) -> str:
    """Says what a training came to."""
    if waiting := report.get("disputes"):
        return f"not published yet: the new model and the current one differ in {count(waiting, 'place')} to be judged"
    return f"{'published' if report['published'] else 'not published'}: {report['reason']}"


def describe_minutes(needed: tuple[float, float, float]) -> str:
    """Says how long a round needs, from its minutes of labelling, training and judging."""
    labelling, training, judging = (duration(60 * minutes) for minutes in needed)
    first = f"{labelling} of labelling, " if needed[0] else ""
    return f"about {first}{training} of training that runs by itself, and up to {judging} to judge the new model"


def describe_held_out(by_site: Mapping[str, tuple[int, int]]) -> str:
    sites = "; ".join(f"{held:,} of {count(total, 'frame')} at {site}" for site, (held, total) in by_site.items())
    return f"Kept out of training, to judge new models by: {sites}." if sites else ""


def describe_round(item: Mapping[str, Any]) -> str:
    """Says where one of `list_rounds` stands."""
    if report := item["report"]:
        return describe_outcome(report)
    if item["state"] == "training" and item["progress"]:
        stage, done, total = item["progress"]
        return f"{stage.lower()}, step {done} of {total}" if total > 1 else str(stage.lower())
    if item["state"] == "stopped":
        return f"stopped: {item['note']}"
    return {"closed": "closed without training", "interrupted": "training was interrupted, and will resume"}.get(
        item["state"], item["state"]
    )


def as_sentence(message: str) -> str:
    sentence = " ".join(message.split())
    return sentence if sentence.endswith((".", "?", ")", '"')) else f"{sentence}."


def as_statement(message: str) -> str:
    """Returns an error's message as a sentence that stands alone. A path or name at its start stays as it is."""
    words = as_sentence(message)
    return words[0].upper() + words[1:] if words.split()[0].isalpha() else words


def describe_scale(values: Mapping[str, Any]) -> str:
    """Says what scale an element's values state, if any."""
    if pixel := values.get("mm_per_px"):
        return f"{pixel:g} mm/px"
    return f"{distance:.4g} m away" if (distance := values.get("standoff_m")) else ""


def describe_quantity(values: Mapping[str, Any]) -> str:
    return f"{values['quantity']:g} {values.get('unit', 'each')}" if "quantity" in values else ""


def describe_holes(surface: "Surface", holes: Sequence["Hole"]) -> str:
    """Says where to fly again."""
    name, places = surface.element or f"Map {surface.number}", "; ".join(map(describe_hole, holes[:3]))
    return f"{name} has {count(len(holes), 'hole')} in its coverage: {places}."


def describe_hole(hole: "Hole") -> str:
    names = " and ".join(PureWindowsPath(path).name for path in hole.between)
    return f"beside {names}" if names else "all its photos are flawed"


def describe_missing_scale(elements: Sequence[Mapping[str, Any]]) -> str:
    """Says which of `list_elements` have frames with no scale, and why. Empty if none has."""
    if not elements or not (reasons := elements[0]["without_scale"]):
        return ""
    names = [item["name"] for item in elements[1:] if item["without_scale"]]
    return (
        f"No scale for {sum(reasons.values()):,} of {count(elements[0]['frames'], 'frame')}, so sizes are in "
        f"pixels: {max(reasons, key=reasons.get)}{' for ' * bool(names)}{'; '.join(names)}."
    )


def describe_coarseness(too_coarse: Mapping[str, tuple[float, float]]) -> str:
    path, (finest, wanted) = max(too_coarse.items(), key=lambda item: item[1])
    return (
        f"Fly closer or zoom in: {count(len(too_coarse), 'frame')} cannot show the width of a {wanted:.2f} mm crack. "
        f"The worst shows none under {finest:.2f} mm: {path}."
    )


def describe_health(health: Mapping[str, Any] | None) -> str:
    if health is None:
        return ""
    parts = [
        health["problem"] or f"{health['frames_per_minute']:.0f} frames a minute",
        health["unscored"] and f"{health['unscored']:,} to scan",
        health["thinned"] and f"{health['thinned']:,} skipped to keep up",
        health["temperature_c"] is not None and f"{health['temperature_c']:.0f} °C",
    ]
    return ", ".join(part for part in parts if part)


def describe_backup_gap(scanned_in_place: int) -> str:
    return f"It lacks the originals of {count(scanned_in_place, 'frame')} scanned in place."


def describe_left(by_inspection: Mapping[str, int]) -> str:
    """Says which known frames a scan did not move or tag."""
    places = "; ".join(f"{count(number, 'frame')} in {inspection}" for inspection, number in by_inspection.items())
    return f"Scanned before, and left with their own site, date and tags: {places}."


def describe_teaching(taught: "AreaTeaching") -> str:
    return (
        f"Learnt {taught.name} from {count(taught.outlines, 'outline')} in {count(taught.frames, 'photo')}. "
        f"With each photo left out in turn, its outlines and yours overlap by {taught.iou:.0%}."
    )


def describe_road(road: "RoadRow") -> str:
    along = f"an alignment of {road['alignment_m']:,.0f} m" if road["alignment_m"] else "each drive"
    start_m, section_m = road["start_m"], road["section_m"]
    return f"{road['site']}: chainage follows {along}, from {start_m:,.10g} m, in sections of {section_m:,g} m."


def describe_visit(inspection: Mapping[str, Any]) -> str:
    return f"{inspection['site']}, {inspection['date']}"


def describe_overruled(statement: object) -> str:
    return f"{statement}, which was overruled."


def describe_advice(reason_to_stop: str | None) -> str:
    return f"Consider stopping: {reason_to_stop}." if reason_to_stop else ""


def describe_export(file: Path, report_number: int | None) -> str:
    return f"Issued report {report_number} as {file}." if report_number else f"Wrote {file}."


def describe_backup(file: Path) -> str:
    return f"Backed up and checked. {file} holds the workspace's keys, so keep it secret."


def describe_mosquitto_reload(passwords: Path) -> str:
    return f"Mosquitto needs the new {passwords}, and then a reload."


def describe_gain(item: Mapping[str, Any]) -> str:
    """Says what one of `list_rounds` gained in score."""
    return f"{item['report']['gain']:+.3f}" if item["report"] and item["report"]["after"] else "-"


def describe_release(number: int) -> str:
    return f"release {number}" if number else "built-in"


def describe_use(model: Mapping[str, Any]) -> str:
    """Says whether one of `list_models` is in use, or is new."""
    return "in use" if model["current"] else "came with the upgrade" if model["new_seed"] else ""


def describe_device(device: Mapping[str, Any]) -> list[str]:
    """Returns one of `fleet` as a table's cells, under `DEVICE_HEADINGS`."""
    name = device["name"] + " (revoked)" * device["revoked"]
    if device["last_contact"] is None:
        return [name, "never", "-", "-", "-", "-"]
    models = (
        f"{family} {bundle_id:.12}{' (pinned)' * (family in device['pins'])}"
        for family, bundle_id in (device["models"] or {}).items()
    )
    return [
        name,
        f"{datetime.fromisoformat(device['last_contact']).astimezone():%Y-%m-%d %H:%M}",
        f"{count(device['waiting_items'] or 0, 'item')}, {decimal(device['waiting_bytes'] or 0)}",
        decimal(device["free_bytes"] or 0),
        ", ".join(models),
        describe_health(device["health"]),
    ]


def describe_scan_details(report: "ScanReport") -> list[str]:
    """Returns a sentence for each thing that a scan did besides adding frames."""
    sentences = (
        (report.seen_before, "Skipped {} seen before.", "frame"),
        (len(report.repaired), "Repaired the stored copy of {}.", "frame"),
        (report.thermal, "Kept {}, in which the model does not look for cracks.", "thermal frame"),
        (report.geotagged, "Gave {} a position.", "photo"),
        (report.thinned, "Passed over {} of the stream, evenly, to keep up.", "picture"),
    )
    return [sentence.format(count(number, noun)) for number, sentence, noun in sentences if number]


def describe_import(report: "ImportReport") -> list[str]:
    """Returns a sentence for each thing that an import did."""
    labels = ", ".join(count(number, f"{name} label") for name, number in report.labels.items()) or "no labels"
    details = (
        (report.replaced, "Replaced {}.", "stored label"),
        (report.from_model, "Took the model's unedited detections as the label of {}.", "frame"),
        (report.partly_checked, "Kept {} partly checked; pass --replace if whole frames were checked.", "label"),
    )
    return [
        f"Imported {labels}: {count(report.new_frames, 'new frame')}, {report.unchanged} unchanged.",
        *(sentence.format(count(number, noun)) for number, sentence, noun in details if number),
    ]
