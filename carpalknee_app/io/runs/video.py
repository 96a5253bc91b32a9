"""Frames from a video. OpenCV's Mac build holds GPL codecs, so Qt decodes it there."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.io.frames import check_size
from carpalknee_app.threads import python_command

VIDEO_ENDINGS = (".mp4", ".avi", ".mov", ".m4v", ".mkv", ".wmv")
BY_QT = sys.platform == "darwin"


def read_video(path: Path) -> tuple[Array, float | None]:
    """The frames, and the seconds between them."""
    frames, rate, promised = (_by_qt if BY_QT else _by_opencv)(path)
    # A header's count of frames can be a little out.
    if len(frames) < max(0.9 * promised, 1) or _avi_cut_short(path):
        raise InputError(f"{path} could not be read as a video: it may be cut short. Export it again.")
    return frames, 1 / rate if rate > 0 else None


def _avi_cut_short(path: Path) -> bool:
    """FFmpeg shortens the duration of such a file to match, so it would pass for a whole one."""
    with path.open("rb") as file:
        return file.read(4) == b"RIFF" and int.from_bytes(file.read(4), "little") > path.stat().st_size


def _by_opencv(path: Path) -> tuple[Array, float, int]:
    import cv2

    cv2.utils.logging.setLogLevel(0)
    video, frames = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG), []
    try:
        count, rate = int(video.get(cv2.CAP_PROP_FRAME_COUNT)), video.get(cv2.CAP_PROP_FPS)
        size = int(video.get(cv2.CAP_PROP_FRAME_HEIGHT)), int(video.get(cv2.CAP_PROP_FRAME_WIDTH))
        check_size(path, count, *size)
        while (frame := video.read()[1]) is not None:
            frames.append(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY))
            check_size(path, len(frames), *size)
    finally:
        video.release()
    return np.array(frames), rate, count


def _by_qt(path: Path) -> tuple[Array, float, int]:
    with TemporaryDirectory() as folder:
        out = Path(folder, "frames.npz")
        done = subprocess.run(
            [*python_command("io.runs.qt_video"), path.resolve(), out], capture_output=True, check=False
        )
        if done.returncode:
            raise InputError(f"{path} could not be decoded. Export it as DICOM or as images.") from OSError(done.stderr)
        with np.load(out) as saved:
            frames, rate, count = saved["frames"], float(saved["rate"]), int(saved["count"])
    if len(frames):
        check_size(path, max(len(frames), count), *frames.shape[1:])
    return frames, rate, count
