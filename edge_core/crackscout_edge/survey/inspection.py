"""One visit to a site."""

import unicodedata
from datetime import date
from typing import Annotated

from pydantic import BaseModel, ConfigDict, StringConstraints

from crackscout_edge.inference.manifest import FamilyName
from crackscout_edge.system.dates import shown_date

SiteName = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


class Inspection(BaseModel):
    model_config = ConfigDict(frozen=True)

    site: SiteName
    family: FamilyName
    date: date  # UNDATED where nothing says when it took place

    def __str__(self) -> str:
        return f"{self.site}, {self.day}"

    @property
    def day(self) -> str:
        return shown_date(self.date)

    @property
    def has_surfaces(self) -> bool:
        """Whether its frames are laid out as maps. A road is reported by section."""
        return self.family != "road"


def site_key(name: str) -> str:
    """Returns what two spellings of a site's name have in common: not their letter case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold()).split())
