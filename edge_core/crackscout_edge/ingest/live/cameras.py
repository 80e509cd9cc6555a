"""A USB camera, an RTSP stream or a GStreamer pipeline, as one run of pictures."""

import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Generator
from contextlib import suppress

import av
import cv2

from crackscout_edge.ingest.live.names import is_camera, shown_source, usb_number, without_values
from crackscout_edge.system.errors import CrackscoutError, LinkError

_PATIENCE_S = 5.0
_PIPE_END = "! videoconvert ! video/x-raw,format=I420 ! y4menc ! fdsink"


def pictures_of(source: str) -> Generator[av.VideoFrame, None, None]:
    """Ends only in LinkError, or by being closed."""
    if not is_camera(source):
        raise CrackscoutError(
            f"{shown_source(source)} is not a USB camera's number, an rtsp:// address, or gst: and a pipeline"
        )
    try:
        if (number := usb_number(source)) is not None:
            yield from _usb(number)
        elif source.lower().startswith("gst:"):
            yield from _gstreamer(source[4:])
        else:
            with av.open(source, options={"rtsp_transport": "tcp"}, timeout=_PATIENCE_S) as stream:
                yield from stream.decode(video=0)
    except av.FFmpegError as error:
        raise LinkError(f"{shown_source(source)}: {error.strerror}") from None
    raise LinkError(f"{shown_source(source)} gives no picture")


def _usb(number: int) -> Generator[av.VideoFrame, None, None]:
    camera = cv2.VideoCapture(number)
    try:
        camera.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        for side in (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT):
            camera.set(side, 10_000)  # the driver answers with the largest that it has
        while (answer := camera.read())[0]:
            yield av.VideoFrame.from_ndarray(answer[1], "bgr24")  # type: ignore[arg-type]
    finally:
        camera.release()


def _gstreamer(pipeline: str) -> Generator[av.VideoFrame, None, None]:
    """In a process of its own, as OpenCV's wheels lack GStreamer and a Jetson's camera needs the system's."""
    if not (launcher := shutil.which("gst-launch-1.0")):
        raise CrackscoutError("a gst: source needs gst-launch-1.0, from the package gstreamer1.0-tools")
    try:
        words = shlex.split(pipeline)
    except ValueError as error:
        raise CrackscoutError(f"the gst: pipeline cannot be read: {str(error).lower()}") from None
    command = [launcher, "--quiet", *words, *_PIPE_END.split()]
    with tempfile.TemporaryFile() as log, subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log) as process:
        try:
            with suppress(av.FFmpegError), av.open(process.stdout, "r", format="yuv4mpegpipe") as stream:
                yield from stream.decode(video=0)
        finally:
            process.kill()
        log.seek(0)
        if complaint := without_values(log.readline().decode(errors="replace").strip(), words):
            raise LinkError(f"GStreamer says {complaint!r}")
