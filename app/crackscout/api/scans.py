"""The calls behind the commands that scan, train and evaluate.

What only one of them needs is imported inside it, because a crew is waiting for a scan's first result.
"""

from __future__ import annotations

import datetime
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypedDict

from typing_extensions import Unpack

from crackscout.api.families import DEFAULT_FAMILY, find_bundle
from crackscout_edge.inference.manifest import Precision
from crackscout_edge.inference.model import Model
from crackscout_edge.ingest.sources import find_media, is_video
from crackscout_edge.labels.label import Split
from crackscout_edge.pipeline.rank import rank
from crackscout_edge.pipeline.rescore import rescore
from crackscout_edge.pipeline.scan import Scanner, ScanOptions, ScanReport, shown_path
from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.system.progress import Progress, no_progress
from crackscout_edge.workspace import bundles
from crackscout_edge.workspace.added_classes import with_added_classes
from crackscout_edge.workspace.frames import find_frames, unscored_frames
from crackscout_edge.workspace.inspections import family_of_site
from crackscout_edge.workspace.rigs import tags_of_rig
from crackscout_edge.workspace.tags import checked_tags
from crackscout_edge.workspace.workspace import Workspace
from crackscout_models.cluster import analyser_for

PathLike = Path | str


class ScanChoices(TypedDict, total=False):
    model: str | None  # with none, a known site uses its own family
    site: str | None
    date: datetime.date | None
    tags: Mapping[str, str] | None
    rig: str | None


def open_scanner(
    workspace: Workspace, choices: ScanChoices, *, in_place: bool = False, score_later: bool = False
) -> Scanner:
    if unknown := choices.keys() - ScanChoices.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
    model, site, rig = choices.get("model"), choices.get("site"), choices.get("rig")
    if site is not None and not 0 < len(site.strip()) <= 200:
        raise CrackscoutError("a site's name has 1 to 200 characters")
    tags = checked_tags(workspace, {**(tags_of_rig(workspace, rig) if rig else {}), **(choices.get("tags") or {})})
    site_family = family_of_site(workspace, site) if site else None
    bundle = find_bundle(workspace, model or site_family or DEFAULT_FAMILY)
    if site_family not in (None, bundle.family):
        raise CrackscoutError(f"the site {site!r} uses the {site_family} model, not {bundle.family}")
    if not bundles.has_bundle(workspace, bundle.id):
        bundles.add_bundle(workspace, bundle)
    if bundle.family not in bundles.current_bundle_ids(workspace):
        bundles.activate(workspace, bundle.id)
    options = ScanOptions(site, choices.get("date"), tags, in_place, model is not None, score_later)
    return Scanner(workspace, Model(bundle, workspace.settings.inference), options)


def scan(
    workspace: Workspace,
    sources: PathLike | Iterable[PathLike],
    *,
    in_place: bool = False,
    track: PathLike | None = None,
    clock_offset_s: float | None = None,
    progress: Progress = no_progress,
    **choices: Unpack[ScanChoices],
) -> ScanReport:
    """Ingest, infer and rank. `clock_offset_s` is how far the camera's clock is ahead of the track's."""
    scanner, fixes = open_scanner(workspace, choices, in_place=in_place), None
    roots = [Path(sources)] if isinstance(sources, str | Path) else list(map(Path, sources))
    if not (paths := find_media(roots)):
        raise CrackscoutError(f"there are no photos or videos in {', '.join(map(str, roots))}")
    if track:
        from crackscout_edge.ingest.tracks.formats import read_track

        fixes = read_track(Path(track))
    photos, videos = [path for path in paths if not is_video(path)], list(filter(is_video, paths))
    scanner.scan_photos(photos, progress)
    if videos:
        from crackscout_edge.pipeline.video import scan_videos

        scan_videos(scanner, videos, fixes, clock_offset_s, progress)
    scanner.record_unreadable()
    if fixes and not (videos and fixes.clock == "video"):
        from crackscout_edge.pipeline.geotags import geotag

        own = find_frames(workspace, source_paths=list(map(shown_path, photos)))
        scanner.report.geotagged = geotag(workspace, own, fixes, clock_offset_s)
    if bundles.current_bundle_ids(workspace)[scanner.model.bundle.family] == scanner.model.bundle.id:
        catch_up(workspace, scanner.model, progress)
    rank(workspace, scanner.model.bundle, progress)
    return scanner.report


def evaluate(
    workspace: Workspace | None,
    dataset: PathLike,
    *,
    model: str = DEFAULT_FAMILY,
    split: Split | None = None,
    precision: Precision | None = None,
) -> dict[str, float]:
    """Stores nothing. Of a dataset with several parts it takes `split`, by default val."""
    from crackscout_edge.labels.archives import unpacked
    from crackscout_edge.labels.datasets import read_dataset
    from crackscout_models.evaluation import evaluate as evaluate_model

    bundle = find_bundle(workspace, model)
    classes = (with_added_classes(workspace, bundle.manifest) if workspace else bundle.manifest).design.classes
    with unpacked(Path(dataset)) as folder:
        parts = read_dataset(folder, classes)
        files = next(iter(parts.values())) if len(parts) == 1 else parts.get(split or "val")
        if not files:
            raise CrackscoutError(f"{dataset} has several parts, and none is named {split or 'val'}")
        loaded = Model(bundle, workspace.settings.inference if workspace else None, precision)
        return evaluate_model(loaded, (file.load(classes) for file in files), classes)


def catch_up(workspace: Workspace, model: Model, progress: Progress) -> None:
    """Score the stored frames that `model` has not seen."""
    waiting = unscored_frames(workspace, model.bundle.family, model.bundle.id)
    for done, _ in enumerate(rescore(workspace, model, waiting, analyser_for(model)), 1):
        progress("Scoring stored frames", done, len(waiting))
