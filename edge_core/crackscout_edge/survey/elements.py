"""A site's elements: what people have said of each, and what its frames take from that."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, cast

from crackscout_edge.ingest.frame import Frame
from crackscout_edge.survey.inspection import site_key
from crackscout_edge.survey.standard_elements import STANDARD_ELEMENTS
from crackscout_edge.survey.statements import ElementValues, Overruled, Statement, overruled, standing
from crackscout_edge.system.settings import Units
from crackscout_edge.system.severity import SHIPPED_TABLES

WHOLE_SITE = ""  # as an element's name: its values hold for every frame, wherever the frame's element has none
SCALES = ("known_line", "mm_per_px", "standoff_m")  # one of these hides all that lie under it
# The next visit may fly closer, or with another camera, so these hold for one inspection. The rest stay with the site.
OF_ONE_VISIT = ("mm_per_px", "standoff_m", "focal_35mm", "face")
OWN_ONLY = ("number", "unit", "quantity")  # nothing inherits these


class ElementStatement(NamedTuple):
    name: str
    device: str  # the one that delivered it; empty if it was made here
    statement: Statement


def element_key(name: str | None) -> str:
    """Returns what two spellings of an element's name have in common."""
    return site_key(name or WHOLE_SITE)


def over(own: Mapping[str, Any], inherited: Mapping[str, Any]) -> dict[str, Any]:
    """Returns a frame's tags, or an element's values, with what it lacks taken from those that it inherits."""
    hidden = SCALES if own.keys() & SCALES else ()
    return {name: value for name, value in inherited.items() if name not in hidden} | dict(own)


class Elements:
    """What holds for each element in one inspection."""

    def __init__(self, statements: Iterable[ElementStatement]) -> None:
        self.names: dict[str, str] = {}  # by key
        self._said: dict[str, list[ElementStatement]] = defaultdict(list)
        self._tags: dict[tuple[str, str], dict[str, str]] = {}
        for item in statements:
            self.names.setdefault(element_key(item.name), item.name)
            self._said[element_key(item.name)].append(item)

    def statements_on(self, name: str, field: str, device: str | None = None) -> list[Statement]:
        """Returns the standing ones, strongest first. For a `device`'s frames, another crew's scale does not count."""
        said = self._said.get(element_key(name), ())
        everyone = device is None or field not in OF_ONE_VISIT
        return standing((item.statement for item in said if everyone or item.device in ("", device)), field)

    def stated(self, name: str, device: str | None = None) -> ElementValues:
        """Returns the values that were set for this very element."""
        heads = {field: self.statements_on(name, field, device) for field in ElementValues.__annotations__}
        values = {field: own[0].values[field] for field, own in heads.items() if own}
        return cast(ElementValues, {field: value for field, value in values.items() if value is not None})

    def in_force(self, name: str, device: str | None = None) -> ElementValues:
        """Returns its own values, then the material that its number stands for, then the whole site's."""
        own, site = self.stated(name, device), self.stated(WHOLE_SITE, device)
        inherited = {field: value for field, value in site.items() if field not in OWN_ONLY}
        standard = STANDARD_ELEMENTS.get(own.get("number") or 0)
        implied = {"material": standard.material} if standard else {}
        # Masonry has no shipped table, so a site's own material may be the one that is meant for it.
        has_own_table = (
            implied.get("material") == "masonry" and site.get("material", "reinforced") not in SHIPPED_TABLES
        )
        return cast(ElementValues, over(own, inherited if has_own_table else inherited | implied))

    def units(self) -> dict[str, Units]:
        """Returns the units of the elements that have their own, by key."""
        return {key: units for key in self.names if (units := self.stated(key).get("units"))}

    def overruled(self, name: str) -> list[Overruled]:
        values: Mapping[str, Any] = self.stated(name)
        return [
            word
            for field in ElementValues.__annotations__
            if (heads := self.statements_on(name, field)) and (heads[0].hops == 0 or field not in OF_ONE_VISIT)
            for word in overruled(heads, field, values.get(field))
        ]

    def applied_to(self, frame: Frame, device: str) -> Frame:
        """Returns a frame as it is measured: with its element's values for the tags that it lacks."""
        if not self._said:
            return frame
        if (key := (frame.tags.get("element", WHOLE_SITE), device)) not in self._tags:
            self._tags[key] = {
                field: str(value) for field, value in self.in_force(*key).items() if field not in OWN_ONLY
            }
        return frame.model_copy(update={"tags": over(frame.tags, self._tags[key])})
