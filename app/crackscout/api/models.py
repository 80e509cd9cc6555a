"""The bundles that a workspace holds, and which one each family uses."""

from pathlib import Path

from typing_extensions import TypedDict

from crackscout_edge.inference.manifest import Manifest
from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.workspace import bundles, queue
from crackscout_edge.workspace.workspace import Workspace
from crackscout_models import seeds
from crackscout_models.families import DEFAULT_FAMILY as DEFAULT_FAMILY
from crackscout_models.families import current_manifest, find_bundle, seed_id, store_seed
from crackscout_models.gate import validation_score as validation_score
from crackscout_models.publishing import abandon_trial

SEED_FAMILIES = seeds.FAMILIES


class ModelRow(TypedDict):
    id: str
    family: str
    release: int  # 0 for a seed
    current: bool
    new_seed: bool  # it came with an upgrade, and the workspace has never used it
    parent: str | None
    labels: int
    scores: dict[str, float]
    file: str


def list_models(workspace: Workspace | None) -> list[ModelRow]:
    """Lists the workspace's bundles, and each seed of this version that it does not hold."""
    current, held = (bundles.current_bundle_ids(workspace), bundles.manifests(workspace)) if workspace else ({}, {})
    models = [
        _describe(key, manifest, bundles.bundle_path(workspace, key), is_current=key in current.values(), is_held=True)
        for key, manifest in held.items()
        if workspace
    ]
    for family in (family for family in seeds.FAMILIES if seed_id(family) not in held):
        seed = find_bundle(None, family)
        models.append(
            _describe(
                seed.id, seed.manifest, seeds.bundle_path(family), is_current=family not in current, is_held=False
            )
        )
    return sorted(models, key=lambda model: (model["family"], model["release"]))


def _describe(bundle_id: str, manifest: Manifest, file: Path, *, is_current: bool, is_held: bool) -> ModelRow:
    return {
        "id": bundle_id,
        "family": manifest.design.family,
        "release": manifest.release,
        "current": is_current,
        "new_seed": not (is_held or is_current),
        "parent": manifest.parent,
        "labels": len(manifest.labelled_frames),
        "scores": manifest.scores,
        "file": str(file),
    }


def roll_back(workspace: Workspace, family: str, bundle: str | None = None) -> str:
    """Makes a listed bundle current, by default the parent, and returns its id. Devices follow at next contact."""
    current = current_manifest(workspace, family)
    for name in (name for name in seeds.FAMILIES if bundle and seed_id(name).startswith(bundle.lower())):
        store_seed(workspace, name)
    target = bundles.resolve_bundle_id(workspace, bundle) if bundle else current.parent
    if target is None or not bundles.has_bundle(workspace, target):
        raise CrackscoutError(f"this workspace holds no earlier {family} bundle")
    family = bundles.manifest_of(workspace, target).design.family
    with workspace.writing():
        if bundles.current_bundle_ids(workspace).get(family) != target:  # its result would undo the rollback
            queue.stop_training(workspace, family, f"another {family} model was put in use during the training")
            abandon_trial(workspace, family, "another model was put in use before it was judged")
        bundles.activate(workspace, target)
    return target
