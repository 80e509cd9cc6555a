"""Which way a camera pointed."""

import math

import numpy as np

from crackscout_edge.geometry.arrays import Floats
from crackscout_edge.ingest.capture import Capture


def camera_axes(capture: Capture) -> Floats | None:
    """Returns the camera's right, down and forward as rows of east, north and up. None without gimbal angles."""
    if capture.yaw_deg is None or capture.pitch_deg is None:
        return None
    yaw, pitch = math.radians(capture.yaw_deg), math.radians(capture.pitch_deg)
    sin_yaw, cos_yaw, sin_pitch, cos_pitch = math.sin(yaw), math.cos(yaw), math.sin(pitch), math.cos(pitch)
    return np.array(
        [
            [cos_yaw, -sin_yaw, 0],
            [sin_yaw * sin_pitch, cos_yaw * sin_pitch, -cos_pitch],
            [sin_yaw * cos_pitch, cos_yaw * cos_pitch, sin_pitch],
        ]
    )
