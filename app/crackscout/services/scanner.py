"""Setting up a scanner from a user's choices, for scans, live sources and the onboard service."""

import datetime
from collections.abc import Mapping
from typing import TypedDict

from crackscout_edge.inference.model import Model
from crackscout_edge.pipeline.scan import Scanner, ScanOptions
from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.workspace import bundles
from crackscout_edge.workspace.inspections import check_site_name, family_of_site
from crackscout_edge.workspace.rigs import tags_of_rig
from crackscout_edge.workspace.tags import checked_tags
from crackscout_edge.workspace.workspace import Workspace
from crackscout_models.families import DEFAULT_FAMILY, find_bundle, newer_seed


class ScanChoices(TypedDict, total=False):
    model: str | None  # with none, a known site uses its own family
    site: str | None
    date: datetime.date | None
    tags: Mapping[str, str] | None
    rig: str | None


def open_scanner(
    workspace: Workspace, choices: ScanChoices, *, in_place: bool = False, score_later: bool = False
) -> Scanner:
    """Checks the choices, finds the model that they mean, and makes sure that the workspace holds it."""
    if unknown := choices.keys() - ScanChoices.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
    model, site, rig = choices.get("model"), choices.get("site"), choices.get("rig")
    check_site_name(site)
    tags = checked_tags(workspace, {**(tags_of_rig(workspace, rig) if rig else {}), **(choices.get("tags") or {})})
    site_family = family_of_site(workspace, site) if site else None
    bundle = find_bundle(workspace, model or site_family or DEFAULT_FAMILY)
    if site_family not in (None, bundle.family):
        raise CrackscoutError(f"the site {site!r} uses the {site_family} model, not {bundle.family}")
    if not bundles.has_bundle(workspace, bundle.id):
        bundles.add_bundle(workspace, bundle)
    if bundle.family not in bundles.current_bundle_ids(workspace):
        bundles.activate(workspace, bundle.id)
    options = ScanOptions(site, choices.get("date"), tags, in_place, score_later)
    scanner = Scanner(workspace, Model(bundle, workspace.settings.inference), options)
    scanner.report.newer_seed = newer_seed(workspace, bundle)
    return scanner
