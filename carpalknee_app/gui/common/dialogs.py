"""Questions and messages."""

import logging
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QInputDialog,
    QLayout,
    QListWidget,
    QListWidgetItem,
    QMessageBox,
    QWidget,
)

from carpalknee_app.errors import InputError
from carpalknee_app.gui.common.widgets import column, text_label

PROJECTS = "CarpalKnee projects (*.h5)"
POINTS = "Points (*.csv *.txt *.json *.fcsv)"
Button = QMessageBox.StandardButton


@dataclass(frozen=True)
class Remedy:
    """A button on an error's message, which takes the user to where it can be put right."""

    text: str
    apply: Callable[[], object]


def choose_folder(parent: QWidget, title: str) -> Path | None:
    chosen = QFileDialog.getExistingDirectory(parent, title)
    return Path(chosen) if chosen else None


def choose_file(parent: QWidget, title: str, kinds: str = "All files (*)") -> Path | None:
    chosen, _ = QFileDialog.getOpenFileName(parent, title, filter=kinds)
    return Path(chosen) if chosen else None


def choose_files(parent: QWidget, title: str, kinds: str = "All files (*)") -> list[Path]:
    chosen, _ = QFileDialog.getOpenFileNames(parent, title, filter=kinds)
    return [Path(each) for each in chosen]


def choose_new_file(parent: QWidget, title: str, kinds: str, ending: str, folder: Path | None = None) -> Path | None:
    # The dialog adds the ending itself, so that its question about overwriting is about the real name.
    dialog = QFileDialog(
        parent, title, filter=kinds, acceptMode=QFileDialog.AcceptMode.AcceptSave, defaultSuffix=ending
    )
    if folder:
        dialog.setDirectory(str(folder))
    path = Path(dialog.selectedFiles()[0]) if dialog.exec() else None
    dialog.deleteLater()
    return path


def choose_output_folder(parent: QWidget, title: str) -> Path | None:
    folder = choose_folder(parent, title)
    if folder and folder.exists() and any(folder.iterdir()):
        question = f"{folder.name} is not empty. Replace any files of the same names?"
        return folder if ask(parent, question, Button.Ok) == Button.Ok else None
    return folder


def ask(parent: QWidget, question: str, buttons: Button) -> Button:
    return Button(_box(parent, QMessageBox.Icon.Question, question, buttons | Button.Cancel).exec())


def decide(parent: QWidget, question: str, answers: Sequence[str]) -> str | None:
    """The answer whose button was pressed, or None on Cancel. The first is the default, so it must be the safe one."""
    box = _box(parent, QMessageBox.Icon.Question, question, Button.Cancel)
    pressed: list[str] = []
    for answer in answers:
        button = box.addButton(answer, QMessageBox.ButtonRole.AcceptRole)
        button.clicked.connect(lambda *_, answer=answer: pressed.append(answer))
        if answer == answers[0]:
            box.setDefaultButton(button)
    box.exec()
    return pressed[0] if pressed else None


def agreed(parent: QWidget, drops: str) -> bool:
    """To lose the part of the study that `drops` names, if any."""
    return not drops or ask(parent, f"This discards the study's {drops}. Go on?", Button.Ok) == Button.Ok


def ask_number(parent: QWidget, question: str, value: float, low: float, high: float) -> float | None:
    number, given = QInputDialog.getDouble(parent, "CarpalKnee", question, value, low, high, 1)
    return number if given else None


def confirmed(parent: QWidget, title: str, *items: QWidget | QLayout) -> bool:
    """Show some controls over OK and Cancel."""
    dialog = QDialog(parent)
    dialog.setWindowTitle(title)
    buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
    buttons.accepted.connect(dialog.accept)
    buttons.rejected.connect(dialog.reject)
    dialog.setLayout(column(*items, buttons))
    accepted = bool(dialog.exec())
    dialog.deleteLater()
    return accepted


def choose_one(parent: QWidget, question: str, choices: Sequence[str]) -> int | None:
    listed = QListWidget()
    listed.addItems(list(choices))
    listed.setCurrentRow(0)
    return listed.currentRow() if confirmed(parent, "CarpalKnee", text_label(question), listed) else None


def choose_number(parent: QWidget, question: str, choices: Mapping[int, str]) -> int | None:
    """The number of one of an error's choices."""
    line = choose_one(parent, question, list(choices.values()))
    return None if line is None else list(choices)[line]


def choose_some(parent: QWidget, question: str, choices: Sequence[str], chosen: Sequence[str]) -> list[str] | None:
    listed = QListWidget()
    items = [QListWidgetItem(choice, listed) for choice in choices]
    for item in items:
        item.setCheckState(Qt.CheckState.Checked if item.text() in chosen else Qt.CheckState.Unchecked)
    if confirmed(parent, "CarpalKnee", text_label(question), listed):
        return [item.text() for item in items if item.checkState() == Qt.CheckState.Checked]
    return None


def name_labels(parent: QWidget, sizes: Mapping[int, str], names: Sequence[str]) -> dict[str, int]:
    """Which label is which structure. It is empty if the user cancels."""
    form = QFormLayout()
    boxes = {name: QComboBox() for name in names}
    for name, box in boxes.items():
        box.addItem("None")
        for label, size in sizes.items():
            box.addItem(f"Label {label} ({size})", label)
        form.addRow("ACL" if name == "acl" else name.capitalize(), box)
    if confirmed(parent, "Which label is which?", form):
        return {name: box.currentData() for name, box in boxes.items() if box.currentIndex()}
    return {}


def show_error(parent: QWidget, error: BaseException, remedy: Remedy | None = None) -> None:
    # A message may quote a path, and a path the patient's name. So the log gets only the kind and the place.
    place = "".join(traceback.format_tb(error.__traceback__))
    logging.getLogger("carpalknee.faults").error("%s\n%s", type(error).__name__, place)
    if isinstance(error, InputError | OSError):
        box = _box(parent, QMessageBox.Icon.Warning, str(error), Button.Close if remedy else Button.Ok)
    else:
        cause = (
            "There is not enough memory."
            if isinstance(error, MemoryError)
            else "CarpalKnee ran into a fault of its own."
        )
        box = _box(parent, QMessageBox.Icon.Critical, f"{cause} Your project is unchanged.", Button.Ok)
        box.setDetailedText("".join(traceback.format_exception(error)))
    if remedy:
        button = box.addButton(remedy.text, QMessageBox.ButtonRole.AcceptRole)
        # The message must have gone before the remedy shows a dialog of its own.
        button.clicked.connect(lambda: QTimer.singleShot(0, parent, remedy.apply))
        box.setDefaultButton(button)
    box.open()


def tell(parent: QWidget, text: str) -> None:
    _box(parent, QMessageBox.Icon.Information, text, Button.Ok).open()


def _box(parent: QWidget, icon: QMessageBox.Icon, text: str, buttons: Button) -> QMessageBox:
    box = QMessageBox(icon, "CarpalKnee", text, buttons, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return box
