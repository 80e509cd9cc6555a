"""A USB camera, an RTSP stream or a GStreamer pipeline, as one run of pictures."""

import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import av
import cv2

from crackscout_edge.ingest.live.names import is_camera, shown_source, usb_number, without_values
from crackscout_edge.system.errors import CrackscoutError, LinkError

_PATIENCE_S = 5.0
_ARGUS_SOCKET = Path("/tmp/argus_socket")  # through which a Jetson's camera is reached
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
    """Runs a pipeline in its own process: OpenCV's wheels lack GStreamer, and a Jetson's camera needs the system's."""
    if not (launcher := shutil.which("gst-launch-1.0")):
        raise CrackscoutError("a gst: source needs gst-launch-1.0, from the package gstreamer1.0-tools")
    if "nvarguscamerasrc" in pipeline and not _ARGUS_SOCKET.exists():
        raise LinkError(f"{_ARGUS_SOCKET} is not there: nvargus-daemon is down, or this process has a /tmp of its own")
    try:
        words = shlex.split(pipeline)
    except ValueError as error:
        raise CrackscoutError(f"the gst: pipeline cannot be read: {str(error).lower()}") from None
    with tempfile.TemporaryFile() as log:
        with (
            _piped([launcher, "--quiet", *words, *_PIPE_END.split()], log) as pictures,
            suppress(av.FFmpegError),
            av.open(pictures, "r", format="yuv4mpegpipe") as stream,
        ):
            yield from stream.decode(video=0)
        log.seek(0)
        if complaint := without_values(log.readline().decode(errors="replace").strip(), words):
            raise LinkError(f"GStreamer says {complaint!r}")


@contextmanager
def _piped(command: list[str], log: IO[bytes]) -> Iterator[IO[bytes]]:
    """Runs a pipeline that ends in fdsink, on a pipe of its own: NVIDIA's elements print to standard output."""
    out, into = os.pipe()
    with os.fdopen(out, "rb") as pictures:
        try:
            if os.name == "nt":  # which hands a child only the standard three
                process = subprocess.Popen(command, stdout=into, stderr=log)
            else:
                process = subprocess.Popen(
                    [*command, f"fd={into}"], stdout=subprocess.DEVNULL, stderr=log, pass_fds=[into]
                )
        finally:
            os.close(into)
        with process:
            try:
                yield pictures
            finally:
                process.kill()
