"""Who hears of a run's progress."""

from contextvars import ContextVar
from typing import Protocol


class Progress(Protocol):
    def add(self, stage: str, jobs: int, already_done: int) -> None:
        """The stage has so many more jobs."""

    def advance(self, stage: str, jobs: int) -> None:
        """So many of the stage's jobs have ended."""


class Unwatched:
    def add(self, stage: str, jobs: int, already_done: int) -> None:
        """Nobody is watching."""

    def advance(self, stage: str, jobs: int) -> None:
        """Nobody is watching."""


watcher: ContextVar[Progress | None] = ContextVar("watcher", default=None)
"""The command line puts its progress bars here."""
