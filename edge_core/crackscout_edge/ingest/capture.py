"""When, where and how a frame was taken. Whatever is unknown is None."""

from datetime import date, datetime, timedelta
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PositiveFloat

from crackscout_edge.geometry.geodesy import east_north_m
from crackscout_edge.ingest.live.names import shown_camera


class Capture(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    captured_at: datetime | None = None  # by the camera's clock; it has a zone only if the file gives one
    camera: Annotated[str, AfterValidator(shown_camera)] | None = None  # so that no card can carry a password
    lat: float | None = Field(default=None, ge=-90, le=90)
    lon: float | None = Field(default=None, ge=-180, le=180)
    alt_m: float | None = None
    relative_alt_m: float | None = None
    yaw_deg: float | None = None  # clockwise from north, 0 to 360
    pitch_deg: float | None = None  # 0 at the horizon, -90 straight down
    range_m: PositiveFloat | None = None  # from a range finder; never the height, nor the focus distance
    focal_35mm: PositiveFloat | None = None
    digital_zoom: PositiveFloat | None = None
    thermal: bool = False
    press: str | None = None  # shared by the wide, zoom and thermal shots of one shutter press
    from_track: bool = False  # its position came from a track, so a better one may replace it

    @property
    def day(self) -> date | None:
        """The local date. For a time that is known only in UTC, that is the date by the sun at its position."""
        if self.captured_at and self.captured_at.utcoffset() == timedelta(0) and self.lon is not None:
            return (self.captured_at + timedelta(hours=round(self.lon / 15))).date()
        return self.captured_at and self.captured_at.date()

    @property
    def height_m(self) -> float | None:
        """The barometric height where there is one, as it is far steadier than the satellites'."""
        return self.alt_m if self.relative_alt_m is None else self.relative_alt_m


def is_position(lat: float | None, lon: float | None) -> bool:
    """Whether these are real coordinates. Receivers write 0, 0 while they have no fix."""
    return lat is not None and lon is not None and (lat, lon) != (0, 0) and abs(lat) <= 90 and abs(lon) <= 180


def travel_m(start: Capture, end: Capture) -> tuple[float, float, float] | None:
    """Returns the metres east, north and up; None unless both have a position."""
    if start.lat is None or start.lon is None or end.lat is None or end.lon is None:
        return None
    up = 0.0 if start.height_m is None or end.height_m is None else end.height_m - start.height_m
    return *east_north_m((start.lat, start.lon), (end.lat, end.lon)), up
