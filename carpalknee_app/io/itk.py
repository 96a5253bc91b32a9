"""SimpleITK, which is slow to import, and which most commands never need."""

import locale
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Any

from carpalknee_app.errors import InputError

# Its readers share tables, and now and then crash the process if two threads use them at once.
_IN_USE = Lock()


@contextmanager
def quiet_itk(cause: str, remedy: str = "") -> Iterator[Any]:
    """The library, for one thread at a time and with its warnings off.

    If it fails, the user is told `cause` and `remedy`.
    """
    import SimpleITK

    with _IN_USE:
        if sys.platform == "win32":
            # It hands UTF-8 paths to the C library.
            locale.setlocale(locale.LC_CTYPE, ".UTF-8")
        SimpleITK.ProcessObject.SetGlobalWarningDisplay(False)
        try:
            yield SimpleITK
        except RuntimeError as error:
            raise InputError(cause, remedy) from error
