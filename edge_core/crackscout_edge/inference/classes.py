"""The kinds of defect that a family tells apart."""

from pydantic import BaseModel, ConfigDict, Field

from crackscout_edge.system.errors import BadContentError

# By family. In an index map a later one covers an earlier one, as a bar lies in a spall.
AREA_CLASSES = {"bridge": ("spall", "efflorescence", "rust", "exposed rebar")}


class DefectClass(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    segment: str | None = None  # the segmenter's class that draws it
    aliases: tuple[str, ...] = ()  # what public datasets call it
    directed: bool = False  # a quarter turn would make it another class


class Classes(BaseModel):
    """Ids are positions counted from 1, with 0 for the background. A later bundle only appends."""

    model_config = ConfigDict(frozen=True)

    defects: tuple[DefectClass, ...]
    segments: tuple[str, ...]
    # Labels and findings may use these too, but the network does not learn them, and no manifest lists them.
    areas: tuple[str, ...] = Field(default=(), exclude=True)

    @property
    def names(self) -> list[str]:
        """Returns the classes that a person can mark."""
        return [*(kind.name for kind in self.defects), *self.areas]

    @property
    def mask_names(self) -> tuple[str, ...]:
        """Returns the classes of an index map, from 1."""
        return self.segments + self.areas

    @property
    def turnable(self) -> bool:
        """Whether every class stays the same after a quarter turn."""
        return not any(kind.directed for kind in self.defects)

    def with_areas(self, family: str, taught: tuple[str, ...] = ()) -> "Classes":
        """Returns these with the family's area classes, less any that a user has added for the network to learn."""
        own, names = (
            {kind.name.casefold() for kind in self.defects},
            dict.fromkeys(AREA_CLASSES.get(family, ()) + taught),
        )
        return self.model_copy(update={"areas": tuple(name for name in names if name.casefold() not in own)})

    def canonical(self, name: str) -> str:
        """Returns our name for a class that a dataset may spell in its own way."""
        known = {segment.casefold(): segment for segment in self.mask_names}
        known |= {alias.casefold(): kind.name for kind in self.defects for alias in (kind.name, *kind.aliases)}
        given = name.strip().casefold()
        spaced = given.replace("_", " ").replace("-", " ")
        if not (spelling := next((form for form in (given, spaced, spaced.removesuffix("s")) if form in known), None)):
            names = ", ".join(sorted(set(known.values())))
            raise BadContentError(f"the class {name!r} is not one of {names}; `crackscout classes --add` adds one")
        return known[spelling]

    def with_class(self, name: str, *, has_masks: bool) -> "Classes":
        if any(name.casefold() == known.casefold() for kind in self.defects for known in (kind.name, *kind.aliases)):
            return self
        segments = (*self.segments, name) if has_masks and name not in self.segments else self.segments
        return Classes(
            defects=(*self.defects, DefectClass(name=name, segment=name if has_masks else None)), segments=segments
        )

    def kind_of(self, name: str) -> str:
        """Returns the segment class that draws it, as "crack" does all cracks; else its own name."""
        return next((kind.segment or name for kind in self.defects if kind.name == name), name)

    def defect_id(self, name: str) -> int:
        """Returns a class's id in the detector; 0 for a name that only the segmenter knows."""
        return next((number for number, kind in enumerate(self.defects, 1) if kind.name == name), 0)

    def segment_id(self, name: str) -> int:
        """Returns a class's value in an index map; 0 for a class that has no masks."""
        segment = self.kind_of(name)
        return self.mask_names.index(segment) + 1 if segment in self.mask_names else 0
