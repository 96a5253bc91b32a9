"""The one exception for faults in what the user gave."""

import copyreg
from collections.abc import Mapping
from enum import Enum, auto
from typing import Any, Self


class Action(Enum):
    """A way out of an error. The window offers it as a button, and the command line names its option."""

    CLICK_RADIUS = auto()
    CHOOSE_SIDE = auto()
    CALIBRATE = auto()
    CHOOSE_SERIES = auto()
    NAME_LABELS = auto()
    GIVE_STARTS = auto()
    CHOOSE_STUDY = auto()
    CHOOSE_VIEW = auto()
    BUILD_KNEE = auto()
    TRAIN_MODEL = auto()
    START_PROJECT = auto()
    COMPARE_OTHER_PATIENT = auto()
    OVERWRITE = auto()


class InputError(Exception):
    """Input that cannot be used.

    `cause` says what is wrong, and in which file. `remedy` says what to do about it. Both are whole sentences that
    name no option and no button: `action` stands for those. `choices` describes, by number, what there is to choose
    from, such as a folder's series or a label map's labels.
    """

    def __init__(
        self,
        cause: str,
        remedy: str = "",
        *,
        action: Action | None = None,
        choices: Mapping[int, str] | None = None,
    ) -> None:
        super().__init__(cause, remedy)
        self.cause = cause
        self.remedy = remedy
        self.action = action
        self.choices = dict(choices or {})

    def __str__(self) -> str:
        return f"{self.cause} {self.remedy}".strip()

    def __reduce__(self) -> tuple[Any, ...]:
        # By default, unpickling calls the constructor again, with arguments that a subclass may not take.
        return copyreg.__newobj__, (type(self), *self.args), vars(self)  # type: ignore[attr-defined]

    def about(self, subject: object) -> Self:
        """This error, with the file or the scan that it concerns put before its cause."""
        self.cause = f"{subject}: {self.cause}"
        return self
