"""A job's progress as a bar on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

from carpalknee_app.progress import Progress, Update


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """The bar shows only on a terminal. Leaving the block, as Ctrl+C does, stops the job's other threads."""
    with tqdm(total=1.0, bar_format="{desc:32} {percentage:3.0f}% |{bar:30}|", leave=False, disable=None) as bar:

        def show(update: Update) -> None:
            bar.n = update.fraction
            bar.set_description_str(update.step)

        progress = Progress(show)
        try:
            yield progress
        finally:
            progress.cancel()
