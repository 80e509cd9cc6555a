"""What a pinhole camera sees of a flat wall."""

import cv2
import numpy as np

from crackscout_edge.geometry.arrays import Floats, Image


def aim(size: tuple[int, int], focal_px: float, target: Floats, distance: float, angles_deg: Floats) -> Floats:
    """Returns the homography from a photo's pixels to the wall's, for a camera turned by (yaw, pitch, roll).

    At a distance of 1 and no angle, the pixels of both are the same size.
    """
    yaw, pitch, roll = np.radians(angles_deg)
    turn = cv2.Rodrigues(np.array([pitch, yaw, 0]))[0] @ cv2.Rodrigues(np.array([0, 0, roll]))[0]
    x, y, z = np.array([*target, 0]) - turn[:, 2] * distance * focal_px
    rays = turn @ np.array([[1, 0, -size[0] / 2], [0, 1, -size[1] / 2], [0, 0, focal_px]])
    return np.asarray(np.array([[-z, 0, x], [0, -z, y], [0, 0, 1]]) @ rays)


def view_of(wall: Image, size: tuple[int, int], to_wall: Floats, interpolation: int = cv2.INTER_CUBIC) -> Image:
    """Returns the photo. Beyond the wall it shows the wall's mean colour."""
    centres = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
    warp, beyond = np.linalg.inv(centres) @ to_wall @ centres, wall[::16, ::16].mean(axis=(0, 1))
    return cv2.warpPerspective(wall, warp, size, flags=interpolation | cv2.WARP_INVERSE_MAP, borderValue=beyond)
