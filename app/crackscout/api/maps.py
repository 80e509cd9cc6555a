"""Surfaces, the crack map, and elements' quantities."""

import datetime

from crackscout_edge.mapping.coverage import Hole as Hole
from crackscout_edge.mapping.coverage import holes_in as holes_in
from crackscout_edge.mapping.crack_map import CrackMap as CrackMap
from crackscout_edge.mapping.crack_map import MappedFinding as MappedFinding
from crackscout_edge.mapping.quantities import QuantityRow as QuantityRow
from crackscout_edge.mapping.surface import Surface as Surface
from crackscout_edge.pipeline.crack_maps import count_quantities, mapped_survey
from crackscout_edge.pipeline.surface_scales import square_surface as square_surface
from crackscout_edge.pipeline.surfaces import draw_surface as draw_surface
from crackscout_edge.pipeline.surfaces import list_surfaces as list_surfaces
from crackscout_edge.system.progress import Progress, no_progress
from crackscout_edge.system.settings import Units
from crackscout_edge.workspace.inspections import one_inspection
from crackscout_edge.workspace.workspace import Workspace


def crack_map(
    workspace: Workspace, inspection_id: int, *, confirmed_only: bool = False, progress: Progress = no_progress
) -> CrackMap:
    """Returns an inspection's surfaces with its findings on them, numbered as its report would."""
    return mapped_survey(workspace, inspection_id, None, confirmed_only, progress)[1]


def list_quantities(
    workspace: Workspace,
    *,
    site: str | None = None,
    date: datetime.date | None = None,
    units: Units | None = None,
    confirmed_only: bool = False,
    progress: Progress = no_progress,
) -> list[QuantityRow]:
    """Returns each element's quantity in each condition state, and then that of each of its defects."""
    number = one_inspection(workspace, site, date)[0]
    return count_quantities(workspace, *mapped_survey(workspace, number, units, confirmed_only, progress))
