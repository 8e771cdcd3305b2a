"""A run's progress on the terminal."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TimeElapsedColumn

from factorglass_cli.options import console
from flows.progress import watcher

_LINES_PER_STAGE = 4


class _Bars:
    """Bars on a terminal; in a log, a few lines for each stage."""

    def __init__(self, bars: Progress) -> None:
        self._bars = bars
        self._stages: dict[str, TaskID] = {}

    def add(self, stage: str, jobs: int, already_done: int) -> None:
        if stage not in self._stages:
            self._stages[stage] = self._bars.add_task(stage, total=0)
        task = self._bars.tasks[self._stages[stage]]
        self._bars.update(task.id, total=(task.total or 0) + jobs, advance=already_done)

    def advance(self, stage: str, jobs: int) -> None:
        task = self._bars.tasks[self._stages[stage]]
        before, total = task.completed, task.total or 1
        self._bars.advance(task.id, jobs)
        passed_a_mark = before * _LINES_PER_STAGE // total < task.completed * _LINES_PER_STAGE // total
        if passed_a_mark and self._bars.disable:
            self._bars.console.print(f"{stage}: {task.completed:.0f} of {total:.0f}")


@contextmanager
def progress_bars() -> Iterator[None]:
    output = console()
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=output, disable=not output.is_terminal, refresh_per_second=4) as bars:
        token = watcher.set(_Bars(bars))
        try:
            yield
        finally:
            watcher.reset(token)
