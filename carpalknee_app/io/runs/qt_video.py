"""Decodes a video by Qt's FFmpeg, which is under the LGPL on a Mac too.

Qt's player needs a main thread and an event loop, so this is a program of its own:
`python -m carpalknee_app.io.runs.qt_video VIDEO OUT.npz`
"""

import os
import sys

import numpy as np
from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QGuiApplication, QImage
from PySide6.QtMultimedia import QMediaMetaData, QMediaPlayer, QVideoFrame, QVideoSink

from carpalknee_app.arrays import Array
from carpalknee_app.io.frames import too_large

HASTE = 1000.0  # times real time. A late frame is still delivered


def decode(video: str, out: str) -> None:
    """Saves the `frames`, their `rate`, and the `count` that the header promises. It stops at a run's limits."""
    os.environ |= {"QT_MEDIA_BACKEND": "ffmpeg", "QT_FFMPEG_DECODING_HW_DEVICE_TYPES": ","}
    application = QGuiApplication(["carpalknee", "-platform", "offscreen"])
    player, sink = QMediaPlayer(), QVideoSink()
    frames: list[Array] = []

    def promised() -> tuple[float, int]:
        rate = float(player.metaData().value(QMediaMetaData.Key.VideoFrameRate) or 0)
        return rate, round(rate * player.duration() / 1000)

    def keep(frame: QVideoFrame) -> None:
        if frame.isValid():
            image = frame.toImage().convertToFormat(QImage.Format.Format_RGBX8888)
            colours = np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), image.width(), 4)
            frames.append(np.rint(colours @ np.array([0.299, 0.587, 0.114, 0], np.float32)).astype(np.uint8))
            if too_large(max(len(frames), promised()[1]), *frames[0].shape):
                player.stop()

    sink.videoFrameChanged.connect(keep, Qt.ConnectionType.QueuedConnection)
    player.playingChanged.connect(lambda playing: playing or application.quit(), Qt.ConnectionType.QueuedConnection)
    player.errorOccurred.connect(application.quit, Qt.ConnectionType.QueuedConnection)
    player.setVideoSink(sink)
    player.setPlaybackRate(HASTE)
    player.setSource(QUrl.fromLocalFile(video))
    player.play()
    application.exec()
    np.savez(out, frames=np.array(frames), rate=promised()[0], count=promised()[1])


if __name__ == "__main__":
    decode(*sys.argv[1:])
