"""Videos of a drawn wall, with the place of each frame known."""

import av
import cv2
import numpy as np

from crackscout_models.synthetic.flight import draw_wall

WIDTH, HEIGHT, RATE = 640, 480, 20


def wall_of(width):
    return draw_wall(np.random.default_rng(3), width, HEIGHT + 20)[0].clip(0, 255).astype(np.uint8)


def film(path, wall, lefts, *, blurred=(), created=None, bonnet=False, rotation=0):
    with av.open(str(path), "w") as container:
        container.metadata.update({"creation_time": created} if created else {})
        stream = container.add_stream("mpeg4", RATE, width=WIDTH, height=HEIGHT, bit_rate=12_000_000)
        if rotation:
            stream.set_display_rotation(rotation)
        for number, left in enumerate(lefts):
            view = wall[10 : 10 + HEIGHT, round(left) : round(left) + WIDTH].copy()
            view = cv2.blur(view, (13, 1)) if number in blurred else view
            if bonnet:
                view[HEIGHT * 2 // 5 :] = wall[: HEIGHT - HEIGHT * 2 // 5, :WIDTH]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(view, "rgb24")))
        container.mux(stream.encode())
    return path


def clip(path, seconds=2, tags=None, *, size=(64, 48), rate=2, aspect=None):
    """A tiny video with these tags, for tests that need no picture."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", options={"movflags": "use_metadata_tags"}) as container:
        container.metadata.update(tags or {})
        stream = container.add_stream("mpeg4", rate, width=size[0], height=size[1])
        if aspect:
            stream.codec_context.sample_aspect_ratio = aspect
        view = np.random.default_rng(list(path.name.encode())).integers(0, 255, (size[1], size[0], 3), np.uint8)
        for _ in range(seconds * rate):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(view, "rgb24")))
        container.mux(stream.encode())
    return path
