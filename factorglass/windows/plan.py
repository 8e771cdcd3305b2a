"""From a study's dates to its windows: which dates train each model, and which models score each date."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import groupby

from factorglass.errors import SettingsError
from factorglass.windows.settings import Windows


def month_number(day: date) -> int:
    return day.year * 12 + day.month - 1


@dataclass(frozen=True)
class Window:
    day: date
    """A daily window's own date; a rolling window's first scored date."""
    train_dates: tuple[date, ...]
    known_on: date
    """The first close at which its model may score. No training label ends later."""


class Schedule:
    """Every window that the data allows. It depends on no asked-for date range."""

    def __init__(self, dates: Sequence[date], label_ends: Mapping[date, date], settings: Windows) -> None:
        self.dates, self.settings = dates, settings
        if settings.kind == "daily":
            self.windows = [Window(day, (day,), end) for day, end in label_ends.items()]
        else:
            self.windows = self._rolling_windows(label_ends)
        self.by_day = {window.day: window for window in self.windows}
        self._known_on = [window.known_on for window in self.windows]

    def _retrain_days(self) -> list[date]:
        if every := self.settings.retrain_every:
            years = groupby(self.dates, lambda day: day.year)
            return [day for _, days in years for day in list(days)[::every]]
        starts = {month - 1 for month in self.settings.retrain_months}
        return [
            day
            for before, day in zip(self.dates, self.dates[1:], strict=False)
            if any(month % 12 in starts for month in range(month_number(before) + 1, month_number(day) + 1))
        ]

    def _rolling_windows(self, label_ends: Mapping[date, date]) -> list[Window]:
        labelled, ends = list(label_ends), list(label_ends.values())
        months, windows = [month_number(day) for day in labelled], []
        for day in self._retrain_days():
            if month_number(day) - month_number(self.dates[0]) < self.settings.months_needed:
                continue
            reach = self.settings.train_months
            first = bisect_left(months, month_number(day) - reach) if reach else 0
            if train_dates := tuple(labelled[first : bisect_right(ends, day)]):
                windows.append(Window(day, train_dates, day))
        return windows

    def scorers(self, day: date) -> list[Window]:
        """The windows whose models make that date's forecast, oldest first; none before the first model."""
        known = bisect_right(self._known_on, day)
        return self.windows[max(0, known - self.settings.average) : known]

    def predecessor(self, window: Window) -> Window | None:
        """The window that a chain continues from: the newest one known by then, within the same year."""
        known = min(bisect_right(self._known_on, window.day), bisect_left(self._known_on, window.known_on))
        return (
            self.windows[known - 1] if known and self.windows[known - 1].day.year == window.day.year else None
        )

    def earlier_period(self, window: Window, months: int) -> list[Window]:
        """The windows of the calendar period before this window's that were known when its own began."""
        period = month_number(window.day) // months
        opening = self.dates[bisect_left(self.dates, period * months, key=month_number)]
        first = bisect_left(self.windows, (period - 1) * months, key=lambda w: month_number(w.day))
        return self.windows[first : bisect_right(self._known_on, opening)]

    def dates_between(self, start: date | None, end: date | None) -> list[date]:
        """The dates to score. Without a `start`, a rolling study begins with its first model."""
        if start and end and start > end:
            raise SettingsError(f"The date range is empty: the start, {start}, is after the end, {end}.")
        asked = [day for day in self.dates if (start or date.min) <= day <= (end or date.max)]
        if not asked:
            have = f"run from {self.dates[0]} to {self.dates[-1]}" if self.dates else "are none"
            span = f"from {start or 'the beginning'} to {end or 'the end'}"
            raise SettingsError(f"The date range {span} is empty: the dates that can be scored {have}.")
        if self.settings.kind == "daily":
            if not self.windows:
                raise SettingsError(
                    "Too little history: no date's label is known yet, so nothing can be fitted."
                )
            return asked
        scored = [day for day in asked if self.scorers(day)]
        if not scored or (start and len(scored) < len(asked)):
            raise SettingsError(self._too_little_history(asked[0] if start else asked[-1]))
        return scored

    def _too_little_history(self, day: date) -> str:
        have = month_number(day) - month_number(self.dates[0])
        remedy = f"Start on {self.windows[0].day} or later, add" if self.windows else "Add"
        return (
            f"Too little history to score {day}: a model needs {self.settings.months_needed} months before "
            f"its retrain date, and the data begin on {self.dates[0]}, {have} months earlier. "
            f"{remedy} earlier data, or lower `windows.min_months`."
        )
