"""Frames from a video. OpenCV's Mac build holds GPL codecs, so Qt decodes it there."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.io.frames import check_size
from carpalknee_app.threads import python_command

VIDEO_ENDINGS = (".mp4", ".avi", ".mov", ".m4v", ".mkv", ".wmv")
BY_QT = sys.platform == "darwin"
# The share of the stated frames that a whole video yields. A header's count can be a little out.
MIN_DECODED_SHARE = 0.9


class _Decoded(NamedTuple):
    frames: Array
    rate: float  # frames a second, or 0 if the file does not say
    stated_count: int


def read_video(path: Path) -> tuple[Array, float | None]:
    """The frames, and the seconds between them."""
    video = _decode_with_qt(path) if BY_QT else _decode_with_opencv(path)
    fewest_frames = max(MIN_DECODED_SHARE * video.stated_count, 1)
    if len(video.frames) < fewest_frames or _is_avi_cut_short(path):
        raise InputError(f"{path} could not be read as a video: it may be cut short.", "Export it again.")

    frame_time = 1 / video.rate if video.rate > 0 else None
    return video.frames, frame_time


def _is_avi_cut_short(path: Path) -> bool:
    """FFmpeg shortens the duration of such a file to match, so it would pass for a whole one."""
    with path.open("rb") as file:
        signature = file.read(4)
        stated_bytes = int.from_bytes(file.read(4), "little")
    return signature == b"RIFF" and stated_bytes > path.stat().st_size


def _decode_with_opencv(path: Path) -> _Decoded:
    import cv2

    cv2.utils.logging.setLogLevel(0)
    video = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG)
    try:
        rate = video.get(cv2.CAP_PROP_FPS)
        stated_count = int(video.get(cv2.CAP_PROP_FRAME_COUNT))
        rows = int(video.get(cv2.CAP_PROP_FRAME_HEIGHT))
        columns = int(video.get(cv2.CAP_PROP_FRAME_WIDTH))
        check_size(path, stated_count, rows, columns)

        frames: list[Array] = []
        while True:
            _, frame = video.read()
            if frame is None:
                return _Decoded(np.array(frames), rate, stated_count)
            frames.append(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY))
            check_size(path, len(frames), rows, columns)
    finally:
        video.release()


def _decode_with_qt(path: Path) -> _Decoded:
    with TemporaryDirectory() as folder:
        out = Path(folder, "frames.npz")
        command = [*python_command("io.runs.qt_video"), str(path.resolve()), str(out)]
        decoder = subprocess.run(command, capture_output=True, check=False)
        if decoder.returncode:
            failure = OSError(decoder.stderr)
            raise InputError(f"{path} could not be decoded.", "Export it as DICOM or as images.") from failure
        with np.load(out) as saved:
            video = _Decoded(saved["frames"], rate=float(saved["rate"]), stated_count=int(saved["count"]))

    if len(video.frames):
        count, rows, columns = video.frames.shape
        check_size(path, max(count, video.stated_count), rows, columns)
    return video
