"""Trying crackscout on drawn data: practice cards, a simulated flight, and the whole loop with a real broker."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from crackscout.api import scans
from crackscout.api.exchange import import_labels
from crackscout.api.extras import require_trainer
from crackscout.api.fleet import enrol, join
from crackscout.api.training import evaluate, train
from crackscout.phrases import count, describe_items
from crackscout.services.station import Station
from crackscout.services.sync import sync
from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.system.files import PathLike
from crackscout_edge.system.progress import Progress, no_progress
from crackscout_edge.workspace.frame_list import count_frames, list_frames
from crackscout_edge.workspace.workspace import Workspace
from crackscout_models.synthetic.drive import PRACTICE_DRIVE
from crackscout_models.synthetic.drone_photo import SimulatedFrame, write_dataset
from crackscout_models.synthetic.pier_flight import fly_pier
from crackscout_models.synthetic.roadway import write_alignment

_LABELS, _STEPS = 12, 100
_SITE, _TAGS = "Simulated bridge", {"element": "pier 2"}


@dataclass(frozen=True)
class DemoResult:
    published: bool
    before: dict[str, float]
    after: dict[str, float]


def run_demo(folder: Path, say: Callable[[str], None], progress: Progress = no_progress) -> DemoResult:
    """Scans, syncs, labels and retrains in a new folder, and tells each step to `say`."""
    require_trainer()
    _require_empty(folder)
    say("This flight is simulated: the pier, its cracks and the labels are all drawn. Everything else is real.")
    flight = fly_pier(folder / "memory-card")
    validation, held_out = (
        write_dataset(folder / name, _with_cracks(fly_pier(folder / f"{name}-card", seed, mishaps=False)))
        for name, seed in (("val", 2), ("test", 3))
    )
    field, office = Workspace(folder / "field"), Workspace(folder / "office")

    scans.scan(field, folder / "memory-card", site=_SITE, tags=_TAGS, progress=progress)
    statuses = count_frames(field)["status"]
    say(
        f"1. Field: scanned {len(flight)} frames: {count(statuses['candidate'], 'candidate')}, "
        f"{count(statuses['duplicate'], 'duplicate')} and {statuses['manual']} to retake."
    )
    before = evaluate(field, held_out)
    with Station(office, listen="127.0.0.1:0") as station:
        enrol(office, "drone", folder / "drone.enrolment")
        join(field, folder / "drone.enrolment")
        station.connected.wait(30)
        say(f"2. Field to office, over MQTT with TLS: sent {describe_items(sync(field).delivered)}.")
        _label_best(office, station, flight, folder / "labelled")
        import_labels(office, validation, split="val")
        say(f"3. Office: labelled the {_LABELS} best candidates from the simulation's truth.")
        verdict = train(office, steps=_STEPS, progress=progress)
        say(
            f"4. Office: retrained and {'published' if verdict.published else 'held back'} the model: {verdict.reason}."
        )
        say(f"5. Office to field: installed {count(len(sync(field).installed), 'signed bundle')}.")
    return DemoResult(verdict.published, before, evaluate(field, held_out))


def scan_simulated_flight(workspace: Workspace, card: Path, progress: Progress = no_progress) -> scans.ScanReport:
    """Draws the photos of a flight over a cracked pier into the folder `card`, and scans them."""
    progress("Simulating a flight", 0, 1)
    fly_pier(card)
    return scans.scan(workspace, card, site=_SITE, tags=_TAGS, progress=progress)


def write_practice_cards(folder: PathLike, progress: Progress = no_progress) -> list[Path]:
    """Draws the manual's three memory cards into a new folder: two visits to a pier, and a drive along a road."""
    _require_empty(folder := Path(folder))
    first, second, road = cards = [folder / name for name in ("first-visit", "second-visit", "road")]
    progress("Drawing the cards", 0, 3)
    fly_pier(first)
    progress("Drawing the cards", 1, 3)
    fly_pier(second, is_second_visit=True, mishaps=False)
    progress("Drawing the cards", 2, 3)
    PRACTICE_DRIVE.film(road)
    write_alignment(folder / "centre-line.geojson", PRACTICE_DRIVE.length_m)
    return cards


def _require_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise CrackscoutError(f"{folder} is not an empty folder, and simulated data must not mix with real data")


def _with_cracks(flight: list[SimulatedFrame]) -> list[SimulatedFrame]:
    """Returns every other frame that shows a crack, since neighbours show much the same."""
    return [frame for frame in flight if frame.mask.any()][::2]


def _label_best(office: Workspace, station: Station, flight: list[SimulatedFrame], folder: Path) -> None:
    station.scorer.wait()
    best = [Path(row["path"]).name for row in list_frames(office) if row["status"] == "candidate"][:_LABELS]
    import_labels(office, write_dataset(folder, [frame for frame in flight if frame.path.name in best]), split="train")
