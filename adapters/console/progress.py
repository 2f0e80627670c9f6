"""Progress bars."""

from collections.abc import Iterator
from contextlib import contextmanager

import rich.progress as rich_progress
from rich.console import Console

from adapters.console.streams import redirect_to_null_device


class _TolerantConsole(Console):
    def on_broken_pipe(self) -> None:
        """Discard further output. Rich's default exits the process."""
        redirect_to_null_device(self.file)


CONSOLE = _TolerantConsole(stderr=True, markup=False, highlight=False)


class TerminalProgress:
    """Implements `Progress`, with one bar for each task."""

    def __init__(self, display: rich_progress.Progress) -> None:
        self._display = display
        self._task_ids: dict[str, rich_progress.TaskID] = {}

    def show(self, task: str, done: float, total: float, detail: str = "") -> None:
        if task not in self._task_ids:
            self._task_ids[task] = self._display.add_task(task, detail=detail)
        self._display.update(self._task_ids[task], completed=done, total=total, detail=detail)


@contextmanager
def open_terminal_progress() -> Iterator[TerminalProgress]:
    display = rich_progress.Progress(
        rich_progress.TextColumn("{task.description}"),
        rich_progress.BarColumn(),
        rich_progress.TaskProgressColumn(),
        rich_progress.TimeElapsedColumn(),
        rich_progress.TextColumn("{task.fields[detail]}", markup=False),
        console=CONSOLE,
        refresh_per_second=3,
        redirect_stdout=False,
        transient=True,
        disable=not CONSOLE.is_terminal,
    )
    with display:
        yield TerminalProgress(display)
