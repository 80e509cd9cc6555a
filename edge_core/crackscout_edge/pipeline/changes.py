"""Comparing an inspection with its site's previous one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import cv2
import shapely
from pydantic import TypeAdapter

from crackscout_edge.geometry.arrays import Floats, Image
from crackscout_edge.mapping import changes as rules
from crackscout_edge.mapping.changes import Comparison
from crackscout_edge.mapping.crack_map import shapes_on
from crackscout_edge.mapping.evidence import Evidence, Examiner
from crackscout_edge.mapping.links import Pair
from crackscout_edge.mapping.mosaic import FULL_SIZE
from crackscout_edge.mapping.overlay import Counterpart, MappedOutline, Overlay, counterparts, overlays_of
from crackscout_edge.mapping.surface import surfaces_by_frame
from crackscout_edge.pipeline.crack_maps import parts_of_findings
from crackscout_edge.pipeline.findings import load_survey
from crackscout_edge.pipeline.registrations import ensure_keypoints, likely_pairs, match_pairs
from crackscout_edge.pipeline.surfaces import list_surfaces
from crackscout_edge.survey.carry_over import comparison_key
from crackscout_edge.survey.finding import Finding
from crackscout_edge.survey.method import METHOD
from crackscout_edge.survey.scale import scale_of
from crackscout_edge.survey.survey import Survey
from crackscout_edge.system.files import sha256
from crackscout_edge.system.parallel import map_in_order
from crackscout_edge.system.progress import Progress
from crackscout_edge.system.settings import Units
from crackscout_edge.workspace import changes as store
from crackscout_edge.workspace import matches
from crackscout_edge.workspace.elements import as_measured
from crackscout_edge.workspace.frames import find_frames
from crackscout_edge.workspace.pixels import FramePictures, Pixels, decoding_threads
from crackscout_edge.workspace.workspace import Workspace

_EVIDENCE = TypeAdapter(Evidence)
_FRAMES_IN_MEMORY = 16
_NEIGHBOURS = 3  # of each frame in the other visit; the surfaces carry the rest


class _Visit:
    """An inspection's findings, the doubtful too, on its surfaces."""

    def __init__(self, workspace: Workspace, survey: Survey, progress: Progress) -> None:
        self.survey, inspection_id = survey, survey.inspection_id
        self.findings = {item.id: item for item in survey.all_findings}
        stored = sorted(find_frames(workspace, inspection_id=inspection_id), key=lambda item: item.shot)
        self.frames = {item.frame.id: item for item in stored if not item.frame.capture.thermal}
        self.scales = {
            key: scale for key, frame in as_measured(workspace, stored).items() if (scale := scale_of(frame))
        }
        self.surfaces = list_surfaces(workspace, inspection_id, progress)
        self.parts = parts_of_findings(workspace, inspection_id, self.findings.values())
        surface_of = surfaces_by_frame(self.surfaces)
        self.outlines = {}
        for key, item in self.findings.items():
            shapes, width = shapes_on(surface_of, self.parts[key]), item.measures.mean_width
            pixel = surface_of[self.parts[key][0].frame_id].pixel if item.measures.unit == "mm" else 1
            self.outlines[key] = MappedOutline(item.kind, shapes, ((width and width.best) or 0) / 2 / pixel)
        photos = [(key, Pixels(workspace, item).may_have_original) for key, item in self.frames.items()]
        self.fingerprint = sha256(repr(photos).encode())


class _Question(NamedTuple):
    """A finding to hold against the other visit's photos."""

    visit: _Visit
    finding: Finding
    other_visit: _Visit
    others: tuple[str, ...]  # its counterparts there

    @property
    def key(self) -> str:
        scales = [self.visit.scales.get(part.frame_id) for part in self.visit.parts[self.finding.id][:1]]
        outlines = [self.finding.outline_key, *(self.other_visit.findings[key].outline_key for key in self.others)]
        photos = self.visit.fingerprint, self.other_visit.fingerprint
        return sha256(repr((METHOD, photos, outlines, self.finding.measures.unit, scales)).encode())[:32]


def compare_surveys(
    workspace: Workspace, before: Survey, after: Survey, units: Units | None, progress: Progress
) -> Comparison:
    """Returns what changed, and stores what the later findings take over. The caller holds the findings' lock."""
    earlier, later = _Visit(workspace, before, progress), _Visit(workspace, after, progress)
    overlays = _overlays(workspace, later, earlier, progress)
    pairs = counterparts(later.outlines, earlier.outlines, overlays)
    by_later, ids = defaultdict(list), rules.inherited_ids(pairs, earlier.findings)
    for pair in pairs:
        by_later[pair.later].append(pair)
    questions = _questions(later, earlier, by_later)
    answers = _examine(workspace, later, earlier, questions, overlays, progress)
    changes = [
        rules.judge_later(finding, [earlier.findings[key] for key in others], evidence, ids.get(finding.id, finding.id))
        if visit is later
        else rules.judge_earlier(finding, evidence)
        for (visit, finding, _, others), evidence in zip(questions, answers, strict=True)
    ]
    judged = {change.later.id: change for change in changes if change.later}
    carried = {
        key: rules.carried_over(item, by_later[key], earlier.findings, ids.get(key, key), judged.get(key))
        for key, item in later.findings.items()
        if key in judged or key in ids or rules.is_rejected_again(by_later[key], earlier.findings)
    }
    store.save_carried_over(workspace, after.inspection_id, carried)
    survey = load_survey(workspace, after.inspection_id, progress, after).in_units(units)
    store.save_compared(workspace, after.inspection_id, comparison_key(before, survey))
    now = {item.id: item for item in survey.all_findings}
    changes = [replace(each, later=now.get(each.later.id, each.later)) if each.later else each for each in changes]
    changes = [each for each in changes if each.finding.state != "rejected"]
    changes.sort(key=lambda change: rules.ORDER.index(change.kind))
    return Comparison(
        survey.inspection,
        earlier.survey.inspection,
        changes,
        {each.finding.element: survey.units_of(each.finding) for each in changes},
    )


def _overlays(workspace: Workspace, later: _Visit, earlier: _Visit, progress: Progress) -> list[Overlay]:
    """Matches the two visits' frames, and returns how the later surfaces lie on the earlier."""
    groups, known, ties = dict[str, str](), matches.Matches(), dict[Pair, Floats]()
    for visit in later, earlier:
        ensure_keypoints(workspace, visit.survey.inspection_id, list(visit.frames.values()), progress)
        known |= matches.load_matches(workspace, visit.survey.inspection_id, "survey")
        groups |= dict.fromkeys(visit.frames, str(visit.survey.inspection_id))
    if later.frames and earlier.frames:
        match_pairs(workspace, likely_pairs(workspace, groups, _NEIGHBOURS), known, progress)
    for visit in later, earlier:
        ties |= {pair: points for pair, (points, _) in matches.load_ties(workspace, visit.survey.inspection_id).items()}
    return overlays_of(later.surfaces, earlier.surfaces, ties)


def _questions(later: _Visit, earlier: _Visit, by_later: Mapping[str, Sequence[Counterpart]]) -> list[_Question]:
    """Returns each defect that either visit reports, once: as the later one has it, if it has."""
    questions, answered = [], set[str]()
    for key, finding in later.findings.items():
        pairs = by_later.get(key, ())
        others = tuple(pair.earlier for pair in pairs)
        is_rejected = finding.state == "rejected"
        if "state" not in finding.spoken_of and finding.state != "confirmed":
            is_rejected = rules.is_rejected_again(pairs, earlier.findings)
        is_likely = not (finding.outvoted or finding.doubtful)
        if not is_rejected and (is_likely or any(earlier.findings[other].is_reported for other in others)):
            questions.append(_Question(later, finding, earlier, others))
            answered.update(others)
    gone = (item for key, item in earlier.findings.items() if item.is_reported and key not in answered)
    return questions + [_Question(earlier, item, later, ()) for item in gone]


def _examine(
    workspace: Workspace,
    later: _Visit,
    earlier: _Visit,
    questions: Sequence[_Question],
    overlays: Iterable[Overlay],
    progress: Progress,
) -> list[Evidence]:
    """Answers each question from the photos, unless the stored answer still holds."""
    by_frame = defaultdict(list)
    for overlay in (way for each in overlays for way in (each, each.reversed)):
        for frame_id in overlay.source.placements:
            by_frame[frame_id].append(overlay)

    @lru_cache(_FRAMES_IN_MEMORY)
    def read(frame_id: str) -> Image:
        return cv2.cvtColor(FramePictures(workspace).read(frame_id, FULL_SIZE), cv2.COLOR_RGB2GRAY)

    def answer(question: _Question) -> str:
        visit, finding, other_visit, others = question
        shapes = defaultdict(list)
        for number, shape in (item for key in others for item in other_visit.outlines[key].shapes.items()):
            shapes[number].append(shape)
        known = {number: shapely.union_all(own) for number, own in shapes.items()}
        scales = visit.scales if finding.measures.unit == "mm" else {}
        return _EVIDENCE.dump_json(Examiner(by_frame, read, scales, known).examine(visit.parts[finding.id])).decode()

    inspection_id = later.survey.inspection_id
    taken = {key: place for place, key in enumerate(later.frames | earlier.frames)}
    records, keys = store.load_evidence(workspace, inspection_id), [question.key for question in questions]
    waiting = [(key, question) for key, question in zip(keys, questions, strict=True) if key not in records]
    waiting.sort(key=lambda item: taken.get(item[1].finding.best_view.frame_id, 0))
    for done, record in enumerate(map_in_order(answer, (item[1] for item in waiting), decoding_threads(workspace))):
        records[waiting[done][0]] = record
        progress("Comparing photos", done + 1, len(waiting))
    store.save_evidence(workspace, inspection_id, {key: records[key] for key in keys})
    return [_EVIDENCE.validate_json(records[key]) for key in keys]
