"""A study's dates, and the day on which each one's label becomes known."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from factorglass.arrays import Days, Flags
from factorglass.market.calendar import distinct_days, month_ends, trading_days
from factorglass.market.tables import Inputs
from factorglass.samples.settings import Label, Sampling

# Longer than any exchange holiday: a supplied date further from a trading day has no bars.
MAX_DAYS_FROM_BARS = np.timedelta64(20, "D")
_LONGEST_HOLIDAY = np.timedelta64(10, "D")


@dataclass(frozen=True)
class Timeline:
    dates: list[date]
    label_ends: dict[date, date]
    """Only for dates whose label is known, in order."""
    overlap: int
    """How many dates one label spans."""
    periods_per_year: float


def build_timeline(
    inputs: Inputs, sampling: Sampling, label: Label, *, supplied_dates: bool, supplied_label: bool
) -> Timeline:
    """The dates are the `exposures` input's if `supplied_dates`, otherwise the trading days."""
    base = distinct_days(inputs["exposures"]) if supplied_dates else trading_days(inputs)
    spacing = _spacing(base) if supplied_dates else 1
    dates = base[_sampled(base, sampling, spacing, inputs)]
    calendar = base if supplied_label or not supplied_dates else trading_days(inputs)
    rows = np.searchsorted(calendar, dates, side="right") - 1
    reached = rows >= 0
    reached[reached] = dates[reached] - calendar[rows[reached]] <= MAX_DAYS_FROM_BARS
    if label.horizon == "next":
        ends = np.append(rows[1:], len(calendar))
        ends[:-1][~reached[1:] | (dates[1:] > _complete_until(calendar[-1], inputs))] = len(calendar)
    else:
        ends = rows + (_steps(label.horizon, spacing) if supplied_label else label.horizon)
    ends += label.prices == "vwap" and not supplied_label
    known = reached & (ends > rows) & (ends < len(calendar))
    days_apart = spacing * _steps(20 if sampling == "month" else sampling, spacing)
    return Timeline(
        dates.tolist(),
        dict(zip(dates[known].tolist(), calendar[ends[known]].tolist(), strict=True)),
        1 if label.horizon == "next" else _steps(label.horizon, days_apart),
        _periods_per_year(dates),
    )


def _complete_until(last: np.datetime64, inputs: Inputs) -> np.datetime64:
    """The latest day up to which data that end on `last` may lack no session."""
    listed = distinct_days(inputs["calendar"]) if "calendar" in inputs else np.zeros(0, "datetime64[D]")
    ahead = listed[listed > last]
    return ahead[0] - np.timedelta64(1, "D") if len(ahead) else last + _LONGEST_HOLIDAY


def _spacing(days: Days) -> int:
    """The trading days between a panel's dates, judged by its first few so that later ones change nothing."""
    first = days[:6]
    return max(1, round(float(np.median(np.busday_count(first[:-1], first[1:]))))) if len(first) > 1 else 1


def _steps(days: int, spacing: int) -> int:
    return max(1, round(days / spacing))


def _sampled(days: Days, sampling: Sampling, spacing: int, inputs: Inputs) -> Flags:
    if sampling == "month":
        # A panel with one date a month is taken whole, on whichever day of the month it is dated.
        return np.ones(len(days), dtype=bool) if spacing >= 15 else month_ends(days, inputs, spacing)
    # Counted from each January, so that the dates don't depend on how far back the data go.
    years = days.astype("datetime64[Y]")
    return (np.arange(len(days)) - np.searchsorted(years, years)) % _steps(sampling, spacing) == 0


def _periods_per_year(dates: Days) -> float:
    return 365.25 * (len(dates) - 1) / int((dates[-1] - dates[0]).astype(int)) if len(dates) > 1 else 1.0
