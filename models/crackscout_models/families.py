"""Finding the bundle that a name stands for: the workspace's own, a seed or a file."""

from pathlib import Path

from crackscout_edge.inference.bundle import Bundle
from crackscout_edge.inference.manifest import Manifest
from crackscout_edge.ingest.sources import read_file
from crackscout_edge.system.errors import BadContentError, CrackscoutError
from crackscout_edge.system.files import sha256
from crackscout_edge.workspace import bundles
from crackscout_edge.workspace.deliveries import station_of
from crackscout_edge.workspace.workspace import Workspace
from crackscout_models import seeds

DEFAULT_FAMILY = "bridge"


def current_bundle_id(workspace: Workspace, family: str) -> str | None:
    """Returns the family's current bundle. One that ships with crackscout starts from its seed on first use."""
    if family in seeds.FAMILIES and family not in bundles.current_bundle_ids(workspace):
        with workspace.writing():  # so that a release arriving this moment is not replaced by the seed
            if family not in bundles.current_bundle_ids(workspace):
                bundles.activate(workspace, store_seed(workspace, family).id)
    return bundles.current_bundle_ids(workspace).get(family)


def find_bundle(workspace: Workspace | None, name: str) -> Bundle:
    """Loads a bundle from a family's name, a bundle file, or the start of a stored bundle's id."""
    family = name.strip().casefold()
    if workspace is None and family in seeds.FAMILIES:
        return Bundle.parse(seeds.bundle_path(family).read_bytes())
    if workspace and (bundle_id := current_bundle_id(workspace, family)):
        return _load_or_mend(workspace, family, bundle_id)
    if Path(name).is_file():
        try:
            return Bundle.parse(read_file(Path(name)))
        except BadContentError as error:
            raise BadContentError(f"{name}: {error}") from error
    if workspace and len(family) >= 6 and any(known.startswith(family) for known in bundles.manifests(workspace)):
        return bundles.load_bundle(workspace, bundles.resolve_bundle_id(workspace, family))
    families = sorted({*seeds.FAMILIES, *(bundles.current_bundle_ids(workspace) if workspace else ())})
    raise CrackscoutError(f"{name!r} is neither a bundle nor one of the families {', '.join(families)}")


def _load_or_mend(workspace: Workspace, family: str, bundle_id: str) -> Bundle:
    """Loads a stored bundle. A damaged seed has nothing to roll back to, so it is copied from the package again."""
    try:
        return bundles.load_bundle(workspace, bundle_id)
    except BadContentError:
        if family not in seeds.FAMILIES or seed_id(family) != bundle_id:
            raise
        return store_seed(workspace, family)


def current_manifest(workspace: Workspace, family: str) -> Manifest:
    """Reads the current bundle's manifest from the database, which is quick and works even if its file is lost."""
    bundle_id = current_bundle_id(workspace, family.strip().casefold())
    return bundles.manifest_of(workspace, bundle_id) if bundle_id else find_bundle(workspace, family).manifest


def seed_id(family: str) -> str:
    """Returns the id of the seed that ships with this version."""
    return sha256(seeds.bundle_path(family).read_bytes())


def store_seed(workspace: Workspace, family: str) -> Bundle:
    """Copies a family's seed into the workspace, with the checkpoint that training starts from."""
    bundles.add_bundle(workspace, seed := find_bundle(None, family), seeds.checkpoint_path(family).read_bytes())
    return seed


def newer_seed(workspace: Workspace, bundle: Bundle) -> str | None:
    """Returns the id of the shipped seed, if the workspace has never held it and still uses an earlier version's."""
    is_own_choice = bundles.current_bundle_ids(workspace).get(bundle.family) == bundle.id and not station_of(workspace)
    if bundle.manifest.release or bundle.family not in seeds.FAMILIES or not is_own_choice:
        return None
    return None if bundles.has_bundle(workspace, shipped := seed_id(bundle.family)) else shipped
