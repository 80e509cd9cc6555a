"""The workspace that every run of a study starts as a copy of."""

import shutil
from collections import defaultdict
from datetime import date
from pathlib import Path

import numpy as np
import torch

from crackscout_edge.inference.bundle import Bundle
from crackscout_edge.inference.manifest import Manifest
from crackscout_edge.inference.model import Model
from crackscout_edge.labels.label import LabelledFile
from crackscout_edge.pipeline.rank import rank
from crackscout_edge.pipeline.scan import Scanner, ScanOptions
from crackscout_edge.system.errors import BadContentError
from crackscout_edge.system.progress import Progress
from crackscout_edge.system.settings import Settings
from crackscout_edge.workspace import bundles
from crackscout_edge.workspace.facts import is_prepared_for_study, mark_prepared_for_study
from crackscout_edge.workspace.rankings import unscore
from crackscout_edge.workspace.revisions import Labelling, save_label
from crackscout_edge.workspace.sources import frame_id_at
from crackscout_edge.workspace.workspace import Workspace
from crackscout_models import release
from crackscout_models.checkpoint import dump_checkpoint
from crackscout_models.network import Network
from crackscout_models.studies.plan import Plan
from crackscout_models.studies.truth import Truth

ANNOTATOR = "the dataset's truth"
_DAY = date(2000, 1, 1)


def open_workspace(folder: Path, settings: Settings, copy_of: Path | None = None) -> Workspace:
    if copy_of and not folder.exists():
        staging = shutil.copytree(copy_of, folder.with_name(f"{folder.name}.partial"), dirs_exist_ok=True)
        Path(staging).rename(folder)
    workspace = Workspace(folder, disposable=True)
    workspace.settings = settings
    return workspace


def frame_id_of(workspace: Workspace, file: LabelledFile) -> str:
    if (frame_id := frame_id_at(workspace, file.path.resolve())) is None:
        raise BadContentError(f"{file.path} cannot be read, or has changed since the study began")
    return frame_id


def prepare(folder: Path, plan: Plan, bundle: Bundle, checkpoint: bytes, progress: Progress) -> None:
    """Scans the pool and the validation frames into a new workspace. The test frames never enter it."""
    workspace = open_workspace(folder, plan.settings)
    if is_prepared_for_study(workspace):
        return
    truth, model = Truth.read(plan.dataset, bundle.manifest.design.classes), Model(bundle, plan.settings.inference)
    bundles.add_bundle(workspace, bundle, checkpoint)
    bundles.activate(workspace, bundle.id)
    by_site = defaultdict(list, {"validation": [file.path for file in truth.validation]})
    for file in truth.pool:
        by_site[f"pool: {truth.site_of(file)}"].append(file.path)
    for site, paths in by_site.items():
        Scanner(workspace, model, ScanOptions(site, _DAY, in_place=True)).scan_photos(
            [path.resolve() for path in paths], progress
        )
    for file in truth.validation:
        save_label(
            workspace, frame_id_of(workspace, file), Labelling(split="val", label=truth.load(file).label), ANNOTATOR
        )
    unscore(workspace, (frame_id_of(workspace, file) for file in truth.validation))  # only the pool is ranked
    if plan.start == "imagenet":
        _forget_the_model(workspace, plan, bundle)
    else:
        rank(workspace, bundle, progress)
    mark_prepared_for_study(workspace)
    workspace.checkpoint()


def _forget_the_model(workspace: Workspace, plan: Plan, bundle: Bundle) -> None:
    design = bundle.manifest.design
    design = design.model_copy(update={"short_side_px": plan.short_side_px or design.short_side_px})
    torch.manual_seed(0)
    network = Network(design.classes, deep=design.deep, pretrained=True).eval()
    manifest = Manifest(design=design, release=0, fine_scale=1, from_seed=False, knows_masks=False)
    blank = release.export_bundle(
        network, manifest, [np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)]
    )
    bundles.add_bundle(workspace, blank, dump_checkpoint(network))
    bundles.activate(workspace, blank.id)
    bundles.remove_bundle(workspace, bundle.id)
