"""What was mended or assumed in the user's files. They are said once, and kept in no project and no log."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from logging.handlers import BufferingHandler

BUFFER_CAPACITY = 10**6  # records: a full buffer would be emptied, so this is more than any job makes

# With no listener, as in a script, Python prints its warnings on standard error.
_LOGGER = logging.getLogger("carpalknee.notes")


def note(text: str) -> None:
    """Tell the user of something that was mended or assumed."""
    _LOGGER.warning(text)


@contextmanager
def collected_notes() -> Iterator[list[str]]:
    """Gather the notes made within a block, each once. The list is filled as the block ends."""
    notes: list[str] = []
    handler = BufferingHandler(BUFFER_CAPACITY)
    _LOGGER.addHandler(handler)
    try:
        yield notes
    finally:
        _LOGGER.removeHandler(handler)
        messages = [record.getMessage() for record in handler.buffer]
        notes.extend(dict.fromkeys(messages))
