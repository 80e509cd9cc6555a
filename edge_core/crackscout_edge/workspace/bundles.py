"""The releases that a workspace holds, and which one each family uses."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from crackscout_edge.inference.manifest import Manifest
from crackscout_edge.system.dates import timestamp_now
from crackscout_edge.system.errors import BadContentError, CrackscoutError
from crackscout_edge.system.files import sha256, write_atomically
from crackscout_edge.workspace.workspace import Workspace

if TYPE_CHECKING:
    from crackscout_edge.inference.bundle import Bundle
    from crackscout_edge.inference.second_look.heads import Heads


def bundle_path(workspace: Workspace, bundle_id: str) -> Path:
    return workspace.root / "bundles" / f"{bundle_id}.bundle"


def checkpoint_path(workspace: Workspace, bundle_id: str) -> Path:
    return bundle_path(workspace, bundle_id).with_suffix(".safetensors")


def has_bundle(workspace: Workspace, bundle_id: str) -> bool:
    return workspace.value("select 1 from bundles where id = ?", bundle_id) is not None


def add_bundle(workspace: Workspace, bundle: Bundle, checkpoint: bytes | None = None) -> None:
    write_atomically(bundle_path(workspace, bundle.id), bundle.content)
    if checkpoint:
        write_atomically(checkpoint_path(workspace, bundle.id), checkpoint)
    row = bundle.id, bundle.family, bundle.manifest.model_dump_json(), timestamp_now()
    workspace.sql("insert or ignore into bundles values (?, ?, ?, ?)", *row)


def activate(workspace: Workspace, bundle_id: str) -> None:
    """Makes a stored bundle its family's current one."""
    workspace.sql(
        "insert or replace into families select family, id from bundles where id = ?",
        bundle_id,
    )


def current_bundle_ids(workspace: Workspace) -> dict[str, str]:
    return dict(workspace.sql("select name, bundle_id from families order by name"))


def load_bundle(workspace: Workspace, bundle_id: str) -> Bundle:
    from crackscout_edge.inference.bundle import Bundle  # with numpy, which `status` would wait for

    path = bundle_path(workspace, bundle_id)
    if not path.exists() or sha256(content := path.read_bytes()) != bundle_id:
        raise BadContentError(f"{path} is missing or damaged; restore it from a backup, or run `crackscout rollback`")
    return Bundle.parse(content)


def current_heads(workspace: Workspace, family: str) -> Heads | None:
    """Returns the second look's heads: the current bundle's, with the areas that have been taught here."""
    from crackscout_edge.inference.second_look.heads import Head  # with numpy

    taught = dict(workspace.sql("select name, head from area_heads where family = ? order by rowid", family))
    heads = bundled_heads(workspace, family)
    return heads and heads.with_area_heads({name: Head.model_validate_json(head) for name, head in taught.items()})


def bundled_heads(workspace: Workspace, family: str) -> Heads | None:
    """Returns the heads of the family's current bundle, or else those that ship for it."""
    from crackscout_edge.inference.second_look.heads import HEADS_FILE, shipped_heads  # with numpy

    def load() -> Heads | None:
        if bundle_id and HEADS_FILE in manifest_of(workspace, bundle_id).files:
            return load_bundle(workspace, bundle_id).heads
        return shipped_heads(family)

    bundle_id = current_bundle_ids(workspace).get(family)
    return workspace.remembered(("heads", family), bundle_id, load)


def manifest_of(workspace: Workspace, bundle_id: str) -> Manifest:
    return Manifest.model_validate_json(workspace.value("select manifest from bundles where id = ?", bundle_id))


def manifests(workspace: Workspace) -> dict[str, Manifest]:
    """Returns every stored bundle's manifest by id, oldest first."""
    rows = workspace.sql("select id, manifest from bundles order by rowid")
    return {bundle_id: Manifest.model_validate_json(manifest) for bundle_id, manifest in rows}


def resolve_bundle_id(workspace: Workspace, prefix: str) -> str:
    found = workspace.column("select id from bundles where substr(id, 1, length(?1)) = lower(?1)", prefix)
    if len(found) != 1:
        raise CrackscoutError(f"{prefix!r} is not the start of exactly one bundle's id; `crackscout models` lists them")
    return str(found[0])


def current_releases(workspace: Workspace) -> dict[str, int]:
    """Returns the release number of each family's current bundle. A seed's is 0."""
    query = "select name, json_extract(manifest, '$.release') from families join bundles on id = bundle_id"
    return dict(workspace.sql(query))


def remove_bundle(workspace: Workspace, bundle_id: str) -> None:
    """Removes a bundle that nothing uses, with all that it has predicted."""
    with workspace.writing():
        workspace.sql("delete from predictions where bundle_id = ?", bundle_id)
        workspace.sql("delete from bundles where id = ?", bundle_id)
