"""The whole loop on a simulated flight, with the field and the office in one process and a real broker between."""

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
from crackscout_edge.system.progress import Progress, no_progress
from crackscout_edge.workspace.frame_list import count_frames, list_frames
from crackscout_edge.workspace.workspace import Workspace
from crackscout_models.synthetic.flight import SimulatedFrame, fly, write_dataset

_LABELS, _STEPS = 12, 100


@dataclass(frozen=True)
class DemoResult:
    published: bool
    before: dict[str, float]
    after: dict[str, float]


def run_demo(folder: Path, say: Callable[[str], None], progress: Progress = no_progress) -> DemoResult:
    """Scans, syncs, labels and retrains in a new folder, and tells each step to `say`."""
    require_trainer()
    if folder.exists() and any(folder.iterdir()):
        raise CrackscoutError(f"{folder} is not empty, and the demo must not mix with real data")
    say("This flight is simulated: the wall, its cracks and the labels are all drawn. Everything else is real.")
    flight = fly(folder / "memory-card", seed=1)
    validation, held_out = (
        write_dataset(folder / name, fly(folder / name / "images", seed, rows=2, columns=6, mishaps=False))
        for name, seed in (("val", 2), ("test", 3))
    )
    field, office = Workspace(folder / "field"), Workspace(folder / "office")

    scans.scan(field, folder / "memory-card", site="Simulated wall", tags={"element": "south face"}, progress=progress)
    statuses, passes = count_frames(field)["status"], len({row["pass"] for row in list_frames(field)})
    say(
        f"1. Field: scanned {len(flight)} frames in {passes} passes: {count(statuses['candidate'], 'candidate')}, "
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
    """Draws the photos of a flight along a cracked wall into the folder `card`, and scans them."""
    progress("Simulating a flight", 0, 1)
    fly(card, seed=1, rows=4, columns=10)
    tags = {"element": "south face", "surface": "cast concrete"}
    return scans.scan(workspace, card, site="Simulated wall", tags=tags, progress=progress)


def _label_best(office: Workspace, station: Station, flight: list[SimulatedFrame], folder: Path) -> None:
    station.scorer.wait()
    best = [Path(row["path"]).name for row in list_frames(office) if row["status"] == "candidate"][:_LABELS]
    import_labels(office, write_dataset(folder, [frame for frame in flight if frame.path.name in best]), split="train")
