"""How far a run has got, and who hears of it."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass
class Tally:
    expected: int = 0
    """The jobs foreseen. A chain's become known only one by one."""
    known: int = 0
    ended: int = 0

    @property
    def total(self) -> int:
        return max(self.expected, self.known)


Watcher = Callable[[str, "Progress"], None]
"""Called with the stage that has moved."""

watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)
"""The command line puts its progress bars here."""


class Progress:
    def __init__(self, watchers: Sequence[Watcher | None] = ()) -> None:
        self.stages: dict[str, Tally] = {}
        self._watchers = [one for one in watchers if one]

    def expect(self, stage: str, jobs: int) -> None:
        self.stages.setdefault(stage, Tally()).expected = jobs

    def add(self, stage: str, jobs: int, already_done: int) -> None:
        """The stage has so many more jobs."""
        self.stages.setdefault(stage, Tally()).known += jobs
        self.advance(stage, already_done)

    def advance(self, stage: str, jobs: int) -> None:
        """So many of the stage's jobs have ended."""
        self.stages[stage].ended += jobs
        if self.stages[stage].total:
            for watch in self._watchers:
                watch(stage, self)

    @property
    def share_done(self) -> float:
        tallies = self.stages.values()
        return sum(one.ended for one in tallies) / max(sum(one.total for one in tallies), 1)
