"""Two devices and a station that do ordinary work in a random order, under the checks in checks.py.

A long run: python -m tests.record.fleet FIRST_SEED RUNS STEPS
"""

import logging
import random
import sys
import tempfile
from collections import Counter
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import cv2

import crackscout
from crackscout import Annotation, CrackscoutError, Label, Workspace
from crackscout.services.scorer import Scorer
from crackscout_edge.pipeline import review
from crackscout_edge.workspace import bundles, revisions
from crackscout_models.families import current_bundle_id, find_bundle
from tests.labelled_wall import configured
from tests.record.checks import FIELDS, Checks, Side, fields_of, findings_of
from tests.record.walls import HEIGHT, fly_wall, publish, variant_of
from tests.remembering import remembered_backbone, remembered_keypoints_and_bundles
from tests.sync.conversation import Conversation, joined

DAY = date(2026, 5, 4)
SHARED = "Viaduct"  # both crews fly it
SETTINGS = "[inference]\nthreads = 1\n"


class Stage:
    """What is slow to make, and the same for every run."""

    def __init__(self, folder):
        self.walls = {site: fly_wall(folder / site, seed) for seed, site in enumerate(("North", "South", SHARED))}
        self.photos = {photo.id: photo for wall in self.walls.values() for photo in wall}
        self.wall_of = {photo.id: site for site, wall in self.walls.items() for photo in wall}
        seed = find_bundle(None, "bridge")
        self.releases = [variant_of(seed, 1, pixel=0.9, link=0.85), variant_of(seed, 2, pixel=0.7, min_pixels=700)]
        (trial := folder / "trial.bundle").write_bytes(variant_of(seed, 3, min_pixels=2000).content)
        self.trial = str(trial)


class Fleet:
    def __init__(self, stage, folder, seed):
        self.stage, self.folder, self.rng, self.done = stage, folder, random.Random(seed), Counter()
        office = configured(Workspace(folder / "station"), SETTINGS)
        current_bundle_id(office, "bridge")
        # The office keeps its hands off one crew's wall, where the two sides must then agree.
        self.station = Side("station", office, (SHARED, self.rng.choice(("North", "South"))))
        self.devices = [
            Side(name, joined(office, folder / name, name, SETTINGS), (name, SHARED)) for name in ("North", "South")
        ]
        self.serial, self.checks = 0, Checks(stage, folder, self.rng, self.done)

    def run(self, steps):
        """Ids that would be random, and the times that go into revisions' ids, come from the seed too."""
        ids = SimpleNamespace(token_hex=lambda size: self.rng.randbytes(size).hex())
        clock = SimpleNamespace(now=lambda zone: datetime.fromtimestamp(self.rng.randrange(10**9), zone))
        with patch.object(review, "secrets", ids), patch.object(revisions, "datetime", clock):
            return self.take_steps(steps)

    def take_steps(self, steps):
        weights = {
            self.scan: 12, self.tag: 6, self.move: 3, self.ignore: 2, self.label: 7, self.review: 24, self.add: 3,
            self.reject_detection: 3, self.merge: 2, self.split: 2, self.sync: 9, self.cut_sync: 5, self.release: 3,
            self.roll_back: 2, self.trial_scan: 2, self.back_up: 2, self.restore: 2, self.interrupt_findings: 4,
            self.recompute: 4, self.set_element: 3,
        }  # fmt: skip
        for number in range(steps):
            [step] = self.rng.choices(list(weights), list(weights.values()))
            try:
                step()
            except BaseException as error:
                error.add_note(f"in step {number}, {step.__name__}") if sys.version_info >= (3, 11) else None
                raise
            self.done["steps"] += 1
        for device in self.devices:
            self.sync(device)
        for side in self.sides:
            self.recompute(side)
        return self.done

    @property
    def sides(self):
        return [*self.devices, self.station]

    def unique(self, prefix):
        self.serial += 1
        return f"{prefix}{self.serial:04}"

    def frames_of(self, side, most):
        known = [
            item for item in crackscout.find_frames(side.workspace) if self.stage.wall_of[item.frame.id] in side.walls
        ]
        return self.rng.sample(known, min(len(known), self.rng.randint(1, most)))

    def choose_findings(self, side):
        """Of one of the sites that this side works on."""
        found = {key: item for key, item in findings_of(side.workspace).items() if key[0].split()[0] in side.walls}
        site = self.rng.choice(sorted({site for site, _ in found} or {""}))
        own = [found[key] for key in sorted(found) if key[0] == site]
        return self.rng.sample(own, len(own))

    def interruption(self):
        """A progress callback that presses Ctrl-C."""
        calls = iter(range(self.rng.randint(0, 14)))

        def progress(*_):
            if next(calls, None) is None:
                raise KeyboardInterrupt

        return progress

    def scan(self):
        """Whatever else is on the card, as if for a new job."""
        device = self.rng.choice(self.devices)
        site = self.rng.choice(device.walls)
        own = self.stage.walls[site] if site != SHARED else self.stage.walls[site][self.devices.index(device) :: 2]
        before = {
            item.frame.id: (item.inspection, item.frame.tags) for item in crackscout.find_frames(device.workspace)
        }
        paths = [photo.path for photo in self.rng.sample(own, self.rng.randint(1, len(own)))]
        paths += [self.stage.photos[key].path for key in self.rng.sample(sorted(before), min(2, len(before)))]
        options = {"progress": self.interruption()} if self.rng.random() < 0.3 else {}
        with suppress(KeyboardInterrupt):
            crackscout.scan(device.workspace, paths, site=site, date=DAY, tags={"mm_per_px": "0.2"}, **options)
        after = {item.frame.id: (item.inspection, item.frame.tags) for item in crackscout.find_frames(device.workspace)}
        assert {key: after[key] for key in before} == before

    def trial_scan(self):
        device = self.rng.choice(self.devices)
        if frames := self.frames_of(device, 4):
            with self.checks.changing_only(device, ids=["none"]):
                crackscout.scan(device.workspace, [item.frame.path for item in frames], model=self.stage.trial)

    def tag(self, name=None, value=None):
        side = self.rng.choice(self.sides)
        values = {
            "mm_per_px": ("0.1", "0.2", "0.3", ""),
            "material": ("prestressed", "reinforced"),
            "element": ("pier", ""),
        }
        name = name or self.rng.choice(list(values))
        value, frames = (
            self.rng.choice(values[name]) if value is None else value,
            self.frames_of(side, 2 if name == "ignore" else 12),
        )
        with self.checks.changing_only(side, frames):
            crackscout.tag_frames(side.workspace, frames, {name: value})
        side.said.fields |= {(item.frame.id, name): value for item in frames}

    def set_element(self):
        side = self.rng.choice(self.sides)
        values = self.rng.choice(
            ({"mm_per_px": 0.1}, {"mm_per_px": None}, {"material": "prestressed"}, {"material": None})
        )
        for stored in self.frames_of(side, 1):
            crackscout.set_element(side.workspace, stored.inspection_id, self.rng.choice(("pier", "")), values)

    def ignore(self):
        self.tag("ignore", self.rng.choice(("0 0 1 0.4", "0.5 0 1 1", "")))

    def move(self):
        side = self.rng.choice(self.sides)
        for stored in self.frames_of(side, 4):
            site = self.stage.wall_of[stored.frame.id] + self.rng.choice(("", "", " annex"))
            crackscout.move_frames(side.workspace, [stored], site)
            side.said.fields[stored.frame.id, "site"] = site

    def label(self):
        side = self.rng.choice(self.sides)
        for stored in self.frames_of(side, 1):
            offered = [item.annotation for item in crackscout.prelabels_for(side.workspace, stored)]
            kept = [
                Annotation(name=item.name, xyxy=item.xyxy, mask=item.mask)
                for item in offered
                if self.rng.random() < 0.8
            ]
            label = Label(route="dual", annotations=kept, checked=self.rng.choice((None, ((0, 0, 150, HEIGHT),))))
            with self.checks.changing_only(side, [stored]):
                crackscout.save_label(side.workspace, stored, label.only(self.rng.choice(("box", "dual"))))

    def review(self):
        side = self.rng.choice(self.sides)
        values = {
            "state": self.rng.choice(("confirmed", "confirmed", "rejected")),
            "note": self.unique("note "),
            "gauged_width_mm": self.rng.randint(1, 300) / 100,
            "severity": self.unique("CS"),
        }
        changes = {name: values[name] for name in self.rng.sample(FIELDS, self.rng.randint(1, 2))}
        for before in self.choose_findings(side)[:1]:
            # Unconfirming a finding that stands as it was confirmed gives its outline back to the model.
            is_released = before.state == "confirmed" and changes.get("state") == "rejected"
            with self.checks.changing_only(side, ids=[before.id]):
                crackscout.review(side.workspace, before, **changes)
            after = crackscout.get_finding(side.workspace, before.id)
            assert (after.id, fields_of(after)) == (before.id, fields_of(before) | changes), (
                before,
                changes,
                after,
            )
            assert is_released or after.measures == before.measures
            self.forget_said(side, before, changes)
            side.said.verdicts |= {(before.id, name): value for name, value in changes.items()}
            self.done["verdicts"] += 1

    @staticmethod
    def forget_said(side, finding, names):
        """A new word replaces this side's own, under any id of the finding."""
        for name in names:
            for finding_id in finding.id, *finding.other_ids:
                side.said.verdicts.pop((finding_id, name), None)

    def add(self):
        side = self.rng.choice(self.sides)
        for stored in self.frames_of(side, 1):
            x, y = self.rng.uniform(10, 200), self.rng.uniform(10, 200)
            with self.checks.changing_only(side, [stored]):
                added = crackscout.add_finding(side.workspace, stored, "crack", [(x, y), (x + 70, y + 15)])
            side.said.verdicts[added, "state"] = "confirmed"

    def reject_detection(self):
        side = self.rng.choice(self.sides)
        for stored in self.frames_of(side, 1):
            if detections := crackscout.frame_details(side.workspace, stored.frame.id).detections:
                with self.checks.changing_only(side, [stored]):
                    crackscout.reject_detection(side.workspace, stored.frame.id, self.rng.choice(detections))

    def merge(self):
        side = self.rng.choice(self.sides)
        if len(chosen := self.choose_findings(side)[:2]) == 2:
            crackscout.merge_findings(side.workspace, *chosen)
            merged = crackscout.get_finding(side.workspace, chosen[1].id)
            assert merged.id == chosen[0].id, (chosen, merged)
            assert all(item.note in merged.note for item in chosen)
            self.forget_said(side, merged, ("state", "gauged_width_mm"))
            if chosen[1].note:  # it is now part of the kept finding's
                self.forget_said(side, merged, ["note"])
                side.said.verdicts[merged.id, "note"] = merged.note

    def split(self):
        side = self.rng.choice(self.sides)
        for finding in self.choose_findings(side)[:1]:
            left, _, right, _ = finding.best_view.xyxy
            with suppress(CrackscoutError):  # it may be too small
                box = (-9999, -9999, (left + right) / 2, 9999)
                part = crackscout.split_finding(
                    side.workspace, *crackscout.find_finding(side.workspace, finding.id), box
                )
                assert (
                    crackscout.get_finding(side.workspace, part).id
                    != crackscout.get_finding(side.workspace, finding.id).id
                )

    def release(self):
        publish(self.station.workspace, self.rng.choice(self.stage.releases))

    def roll_back(self):
        office = self.station.workspace
        crackscout.roll_back(office, "bridge", self.rng.choice(list(bundles.manifests(office))))

    def interrupt_findings(self):
        with suppress(KeyboardInterrupt):
            crackscout.list_findings(self.rng.choice(self.sides).workspace, progress=self.interruption())

    def back_up(self):
        side = self.rng.choice([*self.sides, self.station, self.station])
        self.checks.check_said(side)
        crackscout.back_up(side.workspace, file := self.folder / self.unique("backup"))
        side.backup = file, side.said.copy()

    def restore(self):
        for side in self.rng.sample([side for side in self.sides if side.backup] or [None], 1):
            if side:
                side.workspace = crackscout.restore(side.backup[0], self.folder / self.unique(side.name))
                side.said, side.has_lost_work = side.backup[1].copy(), True
                self.done["restores"] += 1

    def cut_sync(self):
        talk = Conversation(self.rng.choice(self.devices).workspace, self.station.workspace)
        for _ in range(self.rng.randint(1, 8)):
            talk.step(*[lambda envelope: [envelope] * (self.rng.random() > 0.05)] * 2)
        talk.session.close()

    def sync(self, device=None):
        device = device or self.rng.choice(self.devices)
        talk = Conversation(device.workspace, self.station.workspace).finish()
        with Scorer(device.workspace) as scorer:
            scorer.wait()
        talk.cut()
        talk.finish()
        self.checks.check_said(device)
        self.checks.check_said(self.station, device)
        if device.name not in self.station.walls and not device.has_lost_work:
            self.checks.check_agreement(device, self.station)

    def recompute(self, side=None):
        self.checks.check_recomputation(side or self.rng.choice(self.sides))


if __name__ == "__main__":
    first, runs, steps = map(int, sys.argv[1:])
    cv2.setNumThreads(1)
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch, remembered_backbone(), remembered_keypoints_and_bundles():
        stage, total = Stage(Path(scratch)), Counter()
        for seed in range(first, first + runs):
            print("seed", seed, flush=True)
            with tempfile.TemporaryDirectory() as folder:
                total += Fleet(stage, Path(folder), seed).run(steps)
        print(dict(total))
