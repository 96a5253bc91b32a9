"""Decodes a video by Qt's FFmpeg, which is under the LGPL on a Mac too.

Qt's player needs a main thread and an event loop, so this is a program of its own:
`python -m carpalknee_app.io.runs.qt_video VIDEO OUT.npz`
"""

import os
import sys

import numpy as np
from PySide6.QtCore import QObject, Qt, QUrl
from PySide6.QtGui import QGuiApplication, QImage
from PySide6.QtMultimedia import QMediaMetaData, QMediaPlayer, QVideoFrame, QVideoSink

from carpalknee_app.arrays import Array
from carpalknee_app.io.frames import is_too_large

# In times real time. A late frame is still delivered, so the player runs as fast as it can decode.
PLAYBACK_RATE = 1000.0
# The weights of red, green and blue in ITU-R BT.601, which OpenCV uses too. The fourth byte is padding.
LUMA_WEIGHTS = np.array([0.299, 0.587, 0.114, 0], np.float32)


class _Recorder(QObject):
    """Plays a video and keeps its frames. It ends the event loop when the player stops."""

    def __init__(self) -> None:
        super().__init__()
        self.frames: list[Array] = []
        self._sink = QVideoSink(self)
        self._player = QMediaPlayer(self)
        self._player.setVideoSink(self._sink)
        self._player.setPlaybackRate(PLAYBACK_RATE)

        queued = Qt.ConnectionType.QueuedConnection
        self._sink.videoFrameChanged.connect(self._keep, queued)
        self._player.playingChanged.connect(self._quit_unless_playing, queued)
        self._player.errorOccurred.connect(self._quit, queued)

    @property
    def frame_rate(self) -> float:
        return float(self._player.metaData().value(QMediaMetaData.Key.VideoFrameRate) or 0)

    @property
    def stated_count(self) -> int:
        return round(self.frame_rate * self._player.duration() / 1000)

    def play(self, video: str) -> None:
        self._player.setSource(QUrl.fromLocalFile(video))
        self._player.play()

    def _keep(self, frame: QVideoFrame) -> None:
        if not frame.isValid():
            return
        self.frames.append(_grey(frame))
        count = max(len(self.frames), self.stated_count)
        if is_too_large(count, *self.frames[0].shape):
            self._player.stop()

    def _quit_unless_playing(self, playing: bool) -> None:
        if not playing:
            self._quit()

    def _quit(self) -> None:
        QGuiApplication.quit()


def _grey(frame: QVideoFrame) -> Array:
    image = frame.toImage().convertToFormat(QImage.Format.Format_RGBX8888)
    colours = np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), image.width(), 4)
    return np.rint(colours @ LUMA_WEIGHTS).astype(np.uint8)


def decode(video: str, out: str) -> None:
    """Saves the `frames`, their `rate`, and the `count` that the header promises. It stops at a run's limits."""
    os.environ["QT_MEDIA_BACKEND"] = "ffmpeg"
    # An empty list, so that decoding is in software.
    os.environ["QT_FFMPEG_DECODING_HW_DEVICE_TYPES"] = ","
    application = QGuiApplication(["carpalknee", "-platform", "offscreen"])

    recorder = _Recorder()
    recorder.play(video)
    application.exec()
    np.savez(out, frames=np.array(recorder.frames), rate=recorder.frame_rate, count=recorder.stated_count)


if __name__ == "__main__":
    decode(*sys.argv[1:])
