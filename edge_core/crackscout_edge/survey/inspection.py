"""One dated visit to a site."""

from datetime import date
from typing import Annotated

from pydantic import BaseModel, ConfigDict, StringConstraints

from crackscout_edge.inference.manifest import FamilyName

SiteName = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


class Inspection(BaseModel):
    model_config = ConfigDict(frozen=True)

    site: SiteName
    family: FamilyName
    date: date
