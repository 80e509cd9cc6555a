"""From files to stored, scored frames."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from pathlib import Path

from crackscout_edge.inference.model import Model
from crackscout_edge.ingest.capture import Capture
from crackscout_edge.ingest.file_names import with_press
from crackscout_edge.ingest.folder_dates import date_from_folder
from crackscout_edge.ingest.frame import Frame
from crackscout_edge.ingest.metadata import read_capture
from crackscout_edge.ingest.pages import further_pages
from crackscout_edge.ingest.sources import read_photo, shown_path
from crackscout_edge.ingest.zones import ignored_zones
from crackscout_edge.pipeline.analysis import Analysis, FrameInput, analyse
from crackscout_edge.pipeline.retakes import coarseness
from crackscout_edge.survey.inspection import Inspection, site_key
from crackscout_edge.system.dates import UNDATED
from crackscout_edge.system.errors import BadContentError
from crackscout_edge.system.files import sha256
from crackscout_edge.system.parallel import map_in_order
from crackscout_edge.system.progress import Progress, no_progress
from crackscout_edge.workspace import frames, sources
from crackscout_edge.workspace.elements import as_measured
from crackscout_edge.workspace.frame_edits import edit_frames
from crackscout_edge.workspace.frames import LOCAL, Storage, StoredFrame
from crackscout_edge.workspace.inspections import save_unreadable, unnamed_site
from crackscout_edge.workspace.predictions import is_scored, save_prediction
from crackscout_edge.workspace.sources import SourceFile
from crackscout_edge.workspace.tags import with_tags
from crackscout_edge.workspace.workspace import Workspace

Commit = Callable[[], None]


@dataclass(frozen=True)
class ScanOptions:
    """Where new frames belong. A frame that the workspace knows stays as it is, since a card may hold the last job."""

    site: str | None = None
    date: date | None = None  # by default, the day that each frame was taken
    tags: Mapping[str, str] = field(default_factory=dict)
    in_place: bool = False
    score_later: bool = False  # only store, for a source that does not wait


@dataclass
class ScanReport:
    model: str  # the bundle's id
    runs_on: str
    newer_seed: str | None = None  # its id, if the model is the seed of an earlier version
    scored: int = 0
    seen_before: int = 0
    # Known frames that the options do not fit, by inspection.
    left_as_they_were: Counter[str] = field(default_factory=Counter)
    with_detections: int = 0
    unreadable: dict[str, str] = field(default_factory=dict)  # path: reason
    retake: dict[str, tuple[str, ...]] = field(default_factory=dict)  # path: problems
    too_coarse: dict[str, tuple[float, float]] = field(default_factory=dict)  # path: finest and wanted width in mm
    repaired: list[str] = field(default_factory=list)  # files whose stored copy was missing or damaged
    thermal: int = 0
    geotagged: int = 0
    thinned: int = 0  # pictures of a live stream that were passed over to keep up
    notes: list[str] = field(default_factory=list)  # how files were read and what was assumed, for a person to check


class Scanner:
    """Each frame is committed as it finishes, so an interrupted scan resumes where it stopped.

    The `prepare` calls do a frame's slow work on any thread, and return the quick step that records it.
    """

    def __init__(self, workspace: Workspace, model: Model, options: ScanOptions) -> None:
        self.workspace, self.model, self.options = workspace, model, options
        self._inspections, self._earlier_jobs = set[Inspection](), set[Inspection]()
        self.report = ScanReport(model.bundle.id, model.runs_on)

    def scan_photos(self, paths: list[Path], progress: Progress = no_progress) -> None:
        for done, commit in enumerate(map_in_order(self.prepare_photo, paths, self.model.threads), 1):
            commit()
            progress("Scanning", done, len(paths))

    def prepare_photo(self, path: Path) -> Commit:
        commits = [self._prepare_file(path)]
        try:
            capture = None
            for number, page in further_pages(path):
                capture = capture or with_press(read_capture(read_photo(path)), path)
                name = shown_path(path / f"{path.stem}_page{number}.tif")
                commits.append(self._prepare(page, name, capture, None, False, path))
        except BadContentError as error:
            commits.append(partial(self.report.unreadable.__setitem__, shown_path(path), str(error)))

        def commit_all() -> None:
            for commit in commits:
                commit()

        return commit_all

    def _prepare_file(self, path: Path) -> Commit:
        try:
            source = SourceFile.of(path)
            known = frames.find_frame(self.workspace, sources.recognise(self.workspace, source) or "")
            if known and self._is_finished(known):
                return partial(self._commit, source, known.frame, known.storage, None)
            content = read_photo(path)
            in_place = self.options.in_place and shown_path(path) == str(path)
            return self._prepare(content, source.path, with_press(read_capture(content), path), source, in_place, path)
        except BadContentError as error:
            return partial(self.report.unreadable.__setitem__, shown_path(path), str(error))

    def prepare_picture(self, content: bytes, name: str, capture: Capture) -> Commit:
        """Prepares a picture that is no file of its own, from a video or a stream."""
        return self._prepare(content, name, capture, None, False)

    def record_unreadable(self) -> None:
        """Stores which files could not be read, since a report must own up to them."""
        for inspection in self._inspections or self._earlier_jobs if self.report.unreadable else ():
            save_unreadable(self.workspace, inspection, self.report.unreadable)

    def _prepare(
        self,
        content: bytes,
        name: str,
        capture: Capture,
        source: SourceFile | None,
        in_place: bool,
        file: Path | None = None,
    ) -> Commit:
        frame_id = sha256(content)
        known = frames.find_frame(self.workspace, frame_id)
        if known and known.storage == "copy" and sources.repair_copy(self.workspace, frame_id, content):
            self.report.repaired.append(name)
        if known and (source or capture.lat is None):  # only a video brings news of a known frame: a better track
            capture = known.frame.capture
        if known and self._is_finished(known):
            return partial(
                self._commit, source, known.frame.model_copy(update={"capture": capture}), known.storage, None
            )
        tags = known.frame.tags if known else with_tags({}, self.options.tags)
        is_wanted = not self.options.score_later and (not known or self._is_own_family(known))
        analysis = analyse(self.model if is_wanted else None, FrameInput(content, capture.thermal, ignored_zones(tags)))
        in_place = in_place and not (known and known.storage == "copy")
        if not in_place:
            frames.store_original(self.workspace, frame_id, content)
        path = known.frame.path if known and not in_place else name
        frame = Frame(id=frame_id, path=path, size_bytes=len(content), stats=analysis.stats, capture=capture, tags=tags)
        day = None if known else self._day_of(capture, file)
        return partial(self._commit, source, frame, "source" if in_place else "copy", analysis, day)

    def _day_of(self, capture: Capture, file: Path | None) -> date | None:
        if self.options.date or capture.captured_at:
            return self.options.date or capture.day
        return date_from_folder(file) if file and file.exists() else None

    def _is_finished(self, known: StoredFrame) -> bool:
        if self.options.score_later and known.origin == LOCAL:  # also one whose original a quota has freed
            return True
        kept = known.storage == "copy" or (known.storage == "source" and self.options.in_place)
        scored = not self._is_own_family(known) or is_scored(self.workspace, known.frame.id, self.model.bundle.id)
        return kept and scored and frames.original_path(self.workspace, known).exists()

    def _is_own_family(self, known: StoredFrame) -> bool:
        return known.inspection.family == self.model.design.family

    def _commit(
        self,
        source: SourceFile | None,
        frame: Frame,
        storage: Storage,
        analysis: Analysis | None,
        day: date | None = None,
    ) -> None:
        workspace, bundle_id = self.workspace, self.model.bundle.id
        with workspace.writing():
            known = frames.find_frame(workspace, frame.id)
            if analysis is None or (known and is_scored(workspace, frame.id, bundle_id)):
                self.report.seen_before += 1
            else:
                self.report.scored += 1
                self.report.thermal += frame.capture.thermal
                self.report.with_detections += bool(analysis.scored and analysis.scored[0].detections)
            inspection = known.inspection if known else self._new_inspection(day)
            if analysis:
                kept = {"tags": known.frame.tags, "capture": known.frame.capture} if known else {}
                frames.save_frame(
                    workspace, frame.model_copy(update=kept), inspection, storage, LOCAL, analysis.preview
                )
            if known and not source and frame.capture != known.frame.capture:
                edit_frames(workspace, {frame.id: {"capture": frame.capture}})
            if analysis and analysis.scored:
                save_prediction(workspace, frame.id, bundle_id, *analysis.scored)
            if source and sources.recognise(workspace, source) != frame.id:
                sources.remember(workspace, source, frame.id)
        if known and not self._fits_options(known):
            self.report.left_as_they_were[str(inspection)] += 1
            self._earlier_jobs.add(inspection)
        else:
            self._inspections.add(inspection)
            self._warn_crew(source.path if source else frame.path, frame, inspection.family)

    def _warn_crew(self, path: str, frame: Frame, family: str) -> None:
        if frame.stats.quality:
            self.report.retake[path] = frame.stats.quality
        measured = as_measured(self.workspace, frames.find_frames(self.workspace, frame_id=frame.id))
        if widths := coarseness(measured.get(frame.id, frame), family, self.workspace.settings):
            self.report.too_coarse[path] = widths

    def _new_inspection(self, day: date | None) -> Inspection:
        family = self.model.design.family
        return Inspection(site=self.options.site or unnamed_site(family), family=family, date=day or UNDATED)

    def _fits_options(self, known: StoredFrame) -> bool:
        options, inspection = self.options, known.inspection
        return (
            self._is_own_family(known)
            and site_key(options.site or inspection.site) == site_key(inspection.site)
            and options.date in (None, inspection.date)
            and with_tags(known.frame.tags, options.tags) == known.frame.tags
        )
