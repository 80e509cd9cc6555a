"""What a road keeps from one inspection to the next: its alignment, first chainage and length of section."""

from pydantic import BaseModel, ConfigDict

from crackscout_edge.workspace.inspections import latest_inspection
from crackscout_edge.workspace.site_statements import site_values, state_site_values
from crackscout_edge.workspace.site_values import Chainage, Line, SectionLength
from crackscout_edge.workspace.workspace import Workspace


class RoadSite(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    line: Line = ()  # with none, each drive is its own alignment
    start_m: Chainage = 0
    section_m: SectionLength = 100


def load_road_site(workspace: Workspace, site: str) -> RoadSite:
    return RoadSite.model_validate(site_values(workspace, latest_inspection(workspace, site)[0]))


def save_road_site(workspace: Workspace, site: str, road: RoadSite) -> None:
    """States the fields that differ from the site's, so that what others have said of the rest holds."""
    with workspace.writing():
        before = dict(load_road_site(workspace, site))
        changes = {field: value for field, value in road if value != before[field]}
        state_site_values(workspace, latest_inspection(workspace, site)[0], changes)
