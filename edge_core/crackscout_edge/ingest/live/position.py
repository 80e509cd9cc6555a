"""Position and gimbal as they are now, from an autopilot's MAVLink or a receiver's NMEA."""

from __future__ import annotations

import logging
import math
import os
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from crackscout_edge.ingest.capture import is_position
from crackscout_edge.ingest.tracks.nmea import fixes_of
from crackscout_edge.ingest.tracks.track import Telemetry
from crackscout_edge.system.errors import CrackscoutError
from crackscout_edge.system.parallel import BackgroundService

_STALE_S, _SILENCE_S = 2.0, 5.0
_KEPT_READINGS = 4000  # a minute or more
_YAW_LOCK, _YAW_IN_VEHICLE_FRAME, _YAW_IN_EARTH_FRAME = 16, 32, 64  # the gimbal's flags
_UNASKED_S, _ASK_EVERY_S = 1.5, 0.2  # how long a message may take to come by itself; and the pace of asking after that
_ASK_FOR_A_GIMBAL_EVERY_S = 10.0  # while none answers, since many aircraft have none
# An aircraft's usual system id and a component id for private use. pymavlink's own, 255, is the ground station's.
_SENDER = {"source_system": 1, "source_component": 73}
_AUTOPILOT, _REQUEST_MESSAGE, _GLOBAL_POSITION_INT, _GIMBAL_DEVICE_ATTITUDE_STATUS = 1, 512, 33, 285
_log = logging.getLogger(__name__)


class PositionFeed(BackgroundService):
    """Listens inside its `with` block. `source` is mavlink:ADDRESS or nmea:ADDRESS, with ,BAUD if it is serial."""

    def __init__(self, source: str) -> None:
        super().__init__("position", join_within_s=2)
        kind, _, rest = source.partition(":")
        self._address, _, baud = rest.partition(",")
        if kind.lower() not in ("mavlink", "nmea") or not self._address or not (baud or "0").isdigit():
            raise CrackscoutError(
                f"write the position source {source!r} like mavlink:udpin:127.0.0.1:14550 or nmea:/dev/ttyUSB0,9600"
            )
        self._read, self._baud = (
            (self._mavlink, int(baud or 57600)) if kind.lower() == "mavlink" else (self._nmea, int(baud or 9600))
        )
        self._readings: deque[tuple[float, Telemetry]] = deque(maxlen=_KEPT_READINGS)
        self.problem: str | None = None

    def at(self, second: float) -> Telemetry:
        """Returns the latest of each value at that second of the monotonic clock. An old one is worse than none."""
        found: Telemetry = {}
        for heard_at, values in reversed(self._readings.copy()):
            if heard_at < second - _STALE_S:
                break
            found = values | found if heard_at <= second else found
        return found

    def _run(self) -> None:
        while not self._stop.is_set():
            try:
                for values in self._read():
                    self.problem = None
                    self._readings.append((time.monotonic(), values))
                problem = "it has gone silent"
            except Exception as error:  # pymavlink raises whatever its transport does
                problem = str(error)
            if problem != self.problem and not self._stop.is_set():
                _log.warning("No position from %s, and trying again: %s.", self._address, problem)
            self.problem = problem
            self._stop.wait(1)

    def _nmea(self) -> Iterator[Telemetry]:
        import serial

        with serial.serial_for_url(self._address, baudrate=self._baud, timeout=_SILENCE_S) as port:
            lines = iter(lambda: "" if self._stop.is_set() else port.readline(200).decode("ascii", "replace"), "")
            yield from (values for _, values in fixes_of(lines))

    def _mavlink(self) -> Iterator[Telemetry]:
        os.environ.setdefault("MAVLINK20", "1")  # gimbal messages exist only in version 2
        from pymavlink import mavutil

        heard_at, heading = time.monotonic(), None
        position = _Wanted(_GLOBAL_POSITION_INT, _UNASKED_S)
        gimbal = _Wanted(_GIMBAL_DEVICE_ATTITUDE_STATUS, _ASK_FOR_A_GIMBAL_EVERY_S)
        with closing(mavutil.mavlink_connection(self._address, baud=self._baud, retries=0, **_SENDER)) as link:
            while not self._stop.is_set() and time.monotonic() - heard_at < _SILENCE_S:
                message = link.recv_match(blocking=True, timeout=_ASK_EVERY_S / 2)
                kind = message.get_type() if message else None
                position.ask_unless(kind == "GLOBAL_POSITION_INT", link)
                gimbal.ask_unless(kind in ("GIMBAL_DEVICE_ATTITUDE_STATUS", "MOUNT_ORIENTATION"), link)
                if message is None:
                    continue
                heard_at = time.monotonic()
                if kind == "GLOBAL_POSITION_INT":
                    heading = message.hdg / 100 if message.hdg <= 36000 else None
                if values := {
                    name: value for name, value in _values_of(message, heading).items() if math.isfinite(value)
                }:
                    yield values


class _Wanted:
    """A message to ask for when it does not come by itself, as ArduPilot may stream nothing on a port.

    Asking for one is all that we ever send, because it leaves no state behind in the autopilot. A heartbeat would: once
    it stops, ArduPilot fails safe if it came from the ground station's id, and PX4 reports its mission computer lost.
    A request for a stream changes a rate that others rely on, and ArduPilot may save it.
    """

    def __init__(self, message_id: int, unanswered_s: float) -> None:
        self._message_id, self._unanswered_s = message_id, unanswered_s
        self._ask_at, self._pause = time.monotonic() + _UNASKED_S, _UNASKED_S

    def ask_unless(self, has_come: bool, link: Any) -> None:
        if has_come:
            self._ask_at = time.monotonic() + self._pause
        elif time.monotonic() >= self._ask_at:
            link.mav.command_long_send(link.target_system, _AUTOPILOT, _REQUEST_MESSAGE, 0, self._message_id, *[0] * 6)
            self._ask_at, self._pause = time.monotonic() + self._unanswered_s, _ASK_EVERY_S


def _values_of(message: Any, heading: float | None) -> Telemetry:
    match message.get_type():
        case "GLOBAL_POSITION_INT" if is_position(message.lat / 1e7, message.lon / 1e7):
            metres = {"alt_m": message.alt / 1000, "relative_alt_m": message.relative_alt / 1000}
            return {"lat": message.lat / 1e7, "lon": message.lon / 1e7, **metres}
        case "GIMBAL_DEVICE_ATTITUDE_STATUS":
            w, x, y, z = message.q
            pitch = math.degrees(math.asin(max(-1, min(1, 2 * (w * y - z * x)))))
            # By the camera's right-hand axis, which stays level even when it looks straight down.
            yaw = math.degrees(math.atan2(2 * (w * z - x * y), 1 - 2 * (x * x + z * z)))
            # The lock says which frame it is only on gimbals older than the other two flags. ArduPilot sets both.
            is_from_north = (
                message.flags & (_YAW_LOCK | _YAW_IN_EARTH_FRAME) and not message.flags & _YAW_IN_VEHICLE_FRAME
            )
            base = 0 if is_from_north else heading
            return {"pitch_deg": pitch} | ({} if base is None else {"yaw_deg": (yaw + base) % 360})
        case "MOUNT_ORIENTATION":
            return {"pitch_deg": message.pitch, "yaw_deg": message.yaw_absolute % 360}
    return {}
