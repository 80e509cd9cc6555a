"""Cracks of known width and length. It shares no code with the renderer that trains the network."""

import cv2
import numpy as np
from hypothesis import strategies as st
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter
from scipy.spatial import KDTree

from crackscout_edge.geometry.masks import Mask
from crackscout_edge.ingest.pixels import decode, encode_jpeg

SUBPIXELS = (np.indices((5, 5)).reshape(2, -1).T + 0.5) / 5


def wavy_line(rng, centre, length, angle, waviness=1.0):
    """Points 0.1 px apart on a spline through random knots."""
    along = np.arange(0, length, 0.1)
    across = sum(
        CubicSpline(knots, rng.normal(0, waviness * size, len(knots)))(along)
        for spacing, size in ((70, 6), (16, 1.3))
        for knots in [np.arange(0, length + 2 * spacing, spacing)]
    )
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    return np.column_stack([along - length / 2, across - across.mean()]) @ turn + centre


def length_of(line):
    return float(np.hypot(*np.diff(line, axis=0).T).sum())


def label_mask(line, shape, thickness=7):
    return Mask.from_pixels(
        cv2.polylines(np.zeros(shape[:2], np.uint8), [line[::10].astype(np.int32)], False, 1, thickness)
    )


@st.composite
def scribbles(draw):
    """The pixels of a few lines, rings and blots, which may cross each other and the border."""
    canvas, point = np.zeros((240, 320), np.uint8), st.tuples(st.integers(0, 319), st.integers(0, 239))
    for start, end, radius, thickness in draw(
        st.lists(st.tuples(point, point, st.integers(0, 60), st.sampled_from([1, 3, 7, 50])), min_size=1, max_size=4)
    ):
        if radius > 40:
            cv2.circle(canvas, start, radius, 1, thickness)
        else:
            cv2.line(canvas, start, end, 1, thickness)
    return canvas > 0


def engrave(surface, line, width, depth):
    """Darken each pixel by the share of it that lies within width / 2 of the line."""
    pixels = label_mask(line, surface.shape, int(width) + 5).points()
    distance, _ = KDTree(line).query((pixels[:, None] + SUBPIXELS).reshape(-1, 2), distance_upper_bound=width)
    cover = np.clip((width / 2 - distance) * 5 + 0.5, 0, 1).reshape(len(pixels), -1).mean(axis=1)
    surface[pixels[:, 1], pixels[:, 0]] *= (1 - depth * cover)[:, None]


def expose(rng, surface, blur=0.7, noise=2.0, quality=90):
    """The JPEG that a camera would make of a float surface."""
    soft = gaussian_filter(surface, (blur, blur, 0))
    return encode_jpeg(np.clip(soft + rng.normal(0, noise, (*soft.shape[:2], 1)), 0, 255).astype(np.uint8), quality)


def grey_of(jpeg):
    return cv2.cvtColor(decode(jpeg), cv2.COLOR_RGB2GRAY)


def plain_surface(rng, height, width):
    """With enough grain for keypoints."""
    grain = sum(gaussian_filter(rng.normal(0, 1, (height, width)), size) * size * 14 for size in (1, 2.5, 8))
    return np.repeat((160 + grain)[..., None], 3, axis=2).astype(np.float32)


def cut_flight(rng, wall, folder, size, overlap, tilt=0.0):
    """Overlapping views of a wall, each with its corners moved by up to `tilt` of its size."""
    folder.mkdir(parents=True, exist_ok=True)
    room = np.array(wall.shape[1::-1]) - size
    counts = np.ceil(room / (np.array(size) * (1 - overlap))).astype(int) + 1
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32) * size
    for row, top in enumerate(np.linspace(0, room[1], counts[1])):
        for column, left in enumerate(np.linspace(0, room[0], counts[0])[:: -1 if row % 2 else 1]):
            seen = np.clip(
                corners + np.array([left, top]) + rng.uniform(-tilt, tilt, (4, 2)) * size, 0, wall.shape[1::-1]
            )
            warp = cv2.getPerspectiveTransform(seen.astype(np.float32), corners.astype(np.float32))
            view = cv2.warpPerspective(wall, warp, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
            (folder / f"{row:02d}_{column:02d}.jpg").write_bytes(encode_jpeg(view, 93))
    return folder


def fly_three_cracks(folder):
    """A long crack and two parallel ones, in ten overlapping, tilted views."""
    rng = np.random.default_rng(1)
    surface, twin = plain_surface(rng, 640, 1300), wavy_line(rng, (500, 450), 500, 0.05, 1.5)
    lines = [wavy_line(rng, (650, 180), 1100, -0.05, 1.5), twin, twin + np.array([0, 24])]
    for line, width in zip(lines, (4, 2, 2), strict=True):
        engrave(surface, line, width, 0.75)
    return cut_flight(rng, decode(expose(rng, surface)), folder, (640, 520), 0.7, 0.02), lines


def add_stray_lines(photo):
    """To one of those views alone: a line by itself, and a false branch."""
    rng, view = np.random.default_rng(4), decode(photo.read_bytes()).astype(np.float32)
    for centre, length, angle in (((320, 330), 150, 0), ((320, 215), 70, 1.5)):
        engrave(view, wavy_line(rng, centre, length, angle, 1.5), 2, 0.7)
    photo.write_bytes(expose(rng, view, blur=0.4))
