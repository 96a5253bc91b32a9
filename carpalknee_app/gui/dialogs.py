"""Questions and messages."""

import traceback
from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QFileDialog, QFormLayout, QMessageBox, QWidget

from carpalknee_app.errors import InputError

PROJECTS = "CarpalKnee projects (*.h5)"
Button = QMessageBox.StandardButton


def choose_folder(parent: QWidget, title: str) -> Path | None:
    chosen = QFileDialog.getExistingDirectory(parent, title)
    return Path(chosen) if chosen else None


def choose_file(parent: QWidget, title: str, kinds: str = "All files (*)") -> Path | None:
    chosen = QFileDialog.getOpenFileName(parent, title, filter=kinds)[0]
    return Path(chosen) if chosen else None


def choose_new_file(parent: QWidget, title: str, kinds: str, ending: str) -> Path | None:
    # The dialog adds the ending itself, so that its question about overwriting is about the real name.
    dialog = QFileDialog(
        parent, title, filter=kinds, acceptMode=QFileDialog.AcceptMode.AcceptSave, defaultSuffix=ending
    )
    return Path(dialog.selectedFiles()[0]) if dialog.exec() else None


def ask(parent: QWidget, question: str, buttons: Button) -> Button:
    return Button(_box(parent, QMessageBox.Icon.Question, question, buttons | Button.Cancel).exec())


def name_labels(parent: QWidget, volumes: dict[int, float], names: Sequence[str]) -> dict[str, int]:
    """Which label is which structure. It is empty if the user cancels."""
    dialog, form = QDialog(parent), QFormLayout()
    dialog.setWindowTitle("Which label is which?")
    boxes = {name: QComboBox() for name in names}
    for name, box in boxes.items():
        box.addItem("None")
        for label, volume in volumes.items():
            box.addItem(f"Label {label} ({volume:.1f} mL)", label)
        form.addRow("ACL" if name == "acl" else name.capitalize(), box)
    buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
    buttons.accepted.connect(dialog.accept)
    buttons.rejected.connect(dialog.reject)
    form.addRow(buttons)
    dialog.setLayout(form)
    return {name: box.currentData() for name, box in boxes.items() if box.currentIndex()} if dialog.exec() else {}


def show_error(parent: QWidget, error: Exception) -> None:
    if isinstance(error, InputError | OSError):
        box = _box(parent, QMessageBox.Icon.Warning, str(error), Button.Ok)
    else:
        box = _box(
            parent,
            QMessageBox.Icon.Critical,
            "CarpalKnee ran into a fault of its own. Your project is unchanged.",
            Button.Ok,
        )
        box.setDetailedText("".join(traceback.format_exception(error)))
    box.open()


def _box(parent: QWidget, icon: QMessageBox.Icon, text: str, buttons: Button) -> QMessageBox:
    box = QMessageBox(icon, "CarpalKnee", text, buttons, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return box
