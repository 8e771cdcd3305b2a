"""Which dates and stocks a study covers, and the return that it predicts."""

from dataclasses import dataclass
from typing import Annotated, Literal

from annotated_types import Ge, Interval

TradingDays = Annotated[int, Interval(ge=1, le=500)]
Sampling = TradingDays | Literal["month"]
Prices = Literal["open_to_close", "close", "vwap"]


@dataclass(frozen=True)
class Screen:
    """Judged each January and July. Stocks that are ST then are out, unless they are in one of `indices`."""

    min_listed_days: Annotated[int, Interval(ge=0, le=36_500)] = 500
    min_traded_days: Annotated[int, Interval(ge=0, le=262)] = 150
    """In the past year."""
    min_peak_close: Annotated[float, Ge(0)] = 3.0
    min_close: Annotated[float, Ge(0)] = 2.0
    """The last 100 days' closes must peak above the one, and stay above the other."""
    top_share: Annotated[float, Interval(gt=0, le=1)] = 0.8
    """By the past year's mean market value, and by its mean amount traded."""
    indices: tuple[str, ...] = ("000300.SH", "000905.SH", "399006.SZ")
    """Their members are in whatever the other rules say."""


@dataclass(frozen=True)
class Universe:
    """Stocks that traded on the date, less those excluded here."""

    exclude_st: bool = False
    min_listed_days: Annotated[int, Ge(0)] = 0
    """Calendar days since listing."""
    screen: Screen | None = None


@dataclass(frozen=True)
class Label:
    """The return that follows a date. A supplied `forward_return` heeds only `horizon`."""

    prices: Prices = "open_to_close"
    """From the next day's open, from the date's close, or from the next day's VWAP to a later VWAP."""
    horizon: TradingDays | Literal["next"] = 1
    """Trading days, or `next` for the study's next date."""
    daily_percent: bool = True
    """The mean daily return in percent. Otherwise the whole period's return, as a fraction."""
    tradable_only: bool = False
    """No label for a stock that is locked at a price limit on the next day."""
