"""A run's progress on the terminal."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as rich

from factorglass_cli.options import console
from flows.progress import Progress, watcher

_LINES_PER_STAGE = 4


class _Bars:
    """Bars on a terminal; in a log, a few lines for each stage."""

    def __init__(self, bars: rich.Progress) -> None:
        self._bars = bars
        self._stages: dict[str, rich.TaskID] = {}

    def __call__(self, stage: str, progress: Progress) -> None:
        if stage not in self._stages:
            self._stages[stage] = self._bars.add_task(stage)
        tally, bar = progress.stages[stage], self._bars.tasks[self._stages[stage]]
        before, after = (ended * _LINES_PER_STAGE // tally.total for ended in (bar.completed, tally.ended))
        self._bars.update(bar.id, total=tally.total, completed=tally.ended)
        if before < after and self._bars.disable:
            self._bars.console.print(f"{stage}: {tally.ended} of {tally.total}")


@contextmanager
def progress_bars() -> Iterator[None]:
    output = console()
    columns = ("{task.description}", rich.BarColumn(), rich.MofNCompleteColumn(), rich.TimeElapsedColumn())
    with rich.Progress(
        *columns, console=output, disable=not output.is_terminal, refresh_per_second=4
    ) as bars:
        token = watcher.set(_Bars(bars))
        try:
            yield
        finally:
            watcher.reset(token)
