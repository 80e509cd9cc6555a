"""Suggested condition states by a crack's width or an area's size. CS4 is never suggested: it is an engineer's call."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, model_validator
from typing_extensions import Self

ALLIGATOR = "alligator crack"  # an area, which LTPP rates by its pattern and not by a width


class SeverityState(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: str
    below_mm: PositiveFloat | None = None
    up_to_mm: PositiveFloat | None = None  # includes the limit; the last state has neither

    @property
    def limit_mm(self) -> float:
        return self.below_mm or self.up_to_mm or math.inf


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    source: str = "the inspection team's own table"
    states: tuple[SeverityState, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _limits_rise(self) -> Self:
        limits = [state.limit_mm for state in self.states]
        if limits != sorted(set(limits)) or limits[-1] != math.inf:
            raise ValueError("limits must rise from state to state, and the last state must have none")
        return self

    def state_of(self, size_mm: float) -> str:
        size_mm = round(size_mm, 6)  # 0.05 in must land on its limit, not a rounding error above it
        return next(s.name for s in self.states if size_mm < s.limit_mm or size_mm == s.up_to_mm)


class SeverityTable(_Table):
    """States by a crack's width."""

    states: tuple[SeverityState, ...] = Field(min_length=2)
    width: Literal["greatest", "mean"] = "greatest"  # the one that is held against the limits

    def suggest(self, low_mm: float, high_mm: float) -> str:
        """Returns every state that an interval of widths touches, as in "CS1-CS2"."""
        return _span(self.state_of(low_mm), self.state_of(high_mm))


class AreaTable(_Table):
    """States by an area's longer side, and a question on what no photo shows."""

    defect_name: str = ""
    defect_number: PositiveInt | None = None
    question: str = ""
    if_yes: str = ""  # the state then, whatever the size

    @model_validator(mode="after")
    def _question_has_an_answer(self) -> Self:
        if bool(self.question) != bool(self.if_yes):
            raise ValueError("give both question and if_yes, or neither")
        return self

    def suggest_or_ask(self, size_mm: float | None) -> tuple[str, str | None]:
        """Returns the states that remain possible, and if those are several the question that settles it."""
        least, most = (self.states[0].name, self.states[-1].name) if size_mm is None else [self.state_of(size_mm)] * 2
        if least != most:
            question = f"How large is it? The photos have no scale. {self.question}"
            return _span(least, self.if_yes or most), question.strip()
        if self.question and least != self.if_yes:
            return _span(least, self.if_yes), f"{self.question} If so, {self.if_yes}; if not, {least}."
        return least, None


def _span(first: str, last: str) -> str:
    return "-".join(dict.fromkeys((first, last)))


def condition_state_of(name: str | None, states: Sequence[SeverityState]) -> int | None:
    """Returns 1 to 4 for "CS1" to "CS4", and for a table's other names their place in it."""
    if match := re.fullmatch(r"(?:cs)?[ -]?([1-4])", spelling := (name or "").strip().casefold()):
        return int(match[1])
    return next((min(place, 4) for place, state in enumerate(states, 1) if state.name.casefold() == spelling), None)


def _table(source: str, *states: SeverityState, width: Literal["greatest", "mean"] = "greatest") -> SeverityTable:
    return SeverityTable(source=source, states=states, width=width)


SHIPPED_TABLES = {
    "reinforced": _table(
        "AASHTO element inspection, reinforced concrete",
        SeverityState(name="CS1", below_mm=0.3048),
        SeverityState(name="CS2", up_to_mm=1.27),
        SeverityState(name="CS3"),
    ),
    "prestressed": _table(
        "AASHTO element inspection, prestressed concrete",
        SeverityState(name="CS1", below_mm=0.1016),
        SeverityState(name="CS2", up_to_mm=0.2286),
        SeverityState(name="CS3"),
    ),
    "asphalt": _table(
        "LTPP distress identification, asphalt",
        SeverityState(name="low", up_to_mm=6),
        SeverityState(name="moderate", up_to_mm=19),
        SeverityState(name="high"),
        width="mean",
    ),
}

_AASHTO, _CS2, _CS3 = "AASHTO element inspection", SeverityState(name="CS2"), SeverityState(name="CS3")
_STAINING = AreaTable(source=_AASHTO, defect_name="Efflorescence or rust staining", defect_number=1120, states=(_CS3,))
SHIPPED_AREA_TABLES = {
    "spall": AreaTable(
        source=_AASHTO,
        defect_name="Spall",
        defect_number=1080,
        states=(SeverityState(name="CS2", up_to_mm=152.4), _CS3),
        question="Is it more than 1 in (25 mm) deep?",
        if_yes="CS3",
    ),
    "exposed rebar": AreaTable(
        source=_AASHTO,
        defect_name="Exposed rebar",
        defect_number=1090,
        states=(_CS2,),
        question="Has the bar lost measurable section?",
        if_yes="CS3",
    ),
    "rust": _STAINING,
    "efflorescence": _STAINING.model_copy(
        update={"states": (_CS2,), "question": "Is there heavy build-up, or rust staining?", "if_yes": "CS3"}
    ),
}


def material_of(family: str, tags: Mapping[str, str]) -> str:
    return tags.get("material", "asphalt" if family == "road" else "reinforced").casefold()
