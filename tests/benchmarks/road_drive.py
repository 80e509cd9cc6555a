"""A drawn drive with known defects, through to its sections: python -m tests.benchmarks.road_drive FOLDER

With the true boxes in place of the model's, it measures the survey alone.
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np

import crackscout
from crackscout_edge.roads.distresses import QUANTITIES
from crackscout_models.synthetic.roadway import write_alignment
from tests.roadway import Drive, scan_with_oracle

DRIVES = {
    "50 km/h with a stop": Drive(length_m=400),
    "80 km/h, against the chainage": Drive(length_m=400, speed=22, rate=30, stop_at_m=None, is_reversed=True, seed=1),
    "20 km/h, bumper, 3 m of noise": Drive(length_m=200, speed=5.5, noise_m=3, height_m=0.8, pitch_deg=-22, seed=2),
}


def errors(road, drive):
    """Returns each quantity's (measured, true) by section, and each distress's error of chainage."""
    pairs = {name: [] for name in QUANTITIES}
    for section in road.sections:
        for name in QUANTITIES:
            pairs[name].append((section.total(name), drive.truth(section.from_m, section.to_m).get(name, 0)))
    chainages = [
        min(
            abs(item.chainage_m - (true.from_m + true.to_m) / 2)
            for true in drive.defects
            if true.name == item.finding.name
        )
        for item in road.distresses
    ]
    return {name: np.array(rows) for name, rows in pairs.items()}, np.array(chainages)


def report(title, road, drive):
    pairs, chainages = errors(road, drive)
    found, true = Counter(item.finding.name for item in road.distresses), Counter(item.name for item in drive.defects)
    print(f"{title}: {found.total()} findings for {true.total()}", {name: (found[name], true[name]) for name in true})
    print(f"  chainage: median {np.median(chainages):.1f} m, worst {chainages.max():.1f} m;", road.not_surveyed())
    for name, rows in pairs.items():
        off = rows[rows[:, 1] > 0, 0] / rows[rows[:, 1] > 0, 1] - 1
        print(
            f"  {name:30} whole {rows[:, 0].sum() / rows[:, 1].sum() - 1:+.1%},",
            f"worst section {off[np.abs(off).argmax()]:+.1%}",
        )


def main(folder, finders):
    for number, (title, drive) in enumerate(DRIVES.items()):
        filmed = folder / str(number)
        if not (filmed / "drive.gpx").exists():
            drive.film(filmed)
        for finder in finders:
            workspace = crackscout.Workspace(folder / f"{finder} {number}")
            if finder == "oracle":
                scan_with_oracle(workspace, drive, filmed)
            else:
                crackscout.scan(workspace, filmed / "drive.mp4", model="road", site="A10", tags=drive.tags)
            crackscout.set_road(workspace, "A10", alignment=write_alignment(filmed / "line.geojson", drive.length_m))
            report(
                f"{title}, {finder}", crackscout.survey_road(workspace, crackscout.one_inspection(workspace)[0]), drive
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or ["oracle", "model"])
