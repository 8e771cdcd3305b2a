"""What a view is asked, and what it answers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import cached_property

import polars as pl

from factorglass.errors import SettingsError, nearest
from factorglass.explorer.address import Address
from factorglass.explorer.cube import LONGEST_SPAN, Cube
from factorglass.inspection.study import Study
from factorglass.report.blocks import Section, Table

DEFAULT_SPAN = 60


@dataclass(frozen=True)
class Control:
    """A drop-down list that sets one key of the address. A list as `value` lets it hold several."""

    key: str
    label: str
    options: Mapping[str, str]
    value: str | list[str]
    wide: bool = False
    clears: tuple[str, ...] = ()
    """Keys that may mean nothing once this one has changed."""


@dataclass(frozen=True)
class LinkedTable(Table):
    links: Sequence[str] = ()
    linked: str = "Code"
    """The heading of the column whose cells lead to `links`."""


@dataclass(frozen=True)
class View:
    section: Section
    basis: str
    """Whether it shows a forecast or hindsight, in a sentence."""
    controls: Sequence[Control]
    export: Callable[[], pl.DataFrame]
    onward: Mapping[str, str] = field(default_factory=dict)
    """The next step: a button's text and its link."""
    tabs: Mapping[str, str | None] = field(default_factory=dict)
    """Each tab's title and link; None for the one shown."""


def plain_options(values: Iterable[object]) -> dict[str, str]:
    return {str(value): str(value) for value in values}


def by_forecast(stocks: pl.DataFrame) -> list[str]:
    """The codes of a date's `Study.outcomes`, the highest forecast first."""
    return stocks.sort("forecast", descending=True, maintain_order=True)["code"].to_list()


def number_control(key: str, label: str, value: int, usual: Iterable[int], *clears: str) -> Control:
    return Control(key, label, plain_options(sorted({value, *usual})), str(value), clears=clears)


@dataclass(frozen=True)
class Request:
    """An address, with the choices that all views share checked against its study."""

    cube: Cube
    address: Address

    @property
    def study(self) -> Study:
        return self.cube.study

    @cached_property
    def model(self) -> str:
        return self.study.find_model(self.address.text("model"))

    @cached_property
    def day(self) -> date:
        """By default a forecast from a month before the last, so that there are returns to follow it."""
        if text := self.address.text("date"):
            return self.study.find_date(text)
        dates = self.study.forecast_dates or self.study.dates
        return max((day for day in dates if dates[-1] - day >= timedelta(28)), default=dates[0])

    @cached_property
    def span(self) -> int:
        return self.address.number("span", DEFAULT_SPAN, 1, LONGEST_SPAN)

    @cached_property
    def period(self) -> list[date]:
        """The `span` explained dates up to `end`. Without an `end`, the stretch that holds the date."""
        dates = self.cube.dates
        if text := self.address.text("end"):
            end = self.study.find_date(text)
            stop = sum(day <= end for day in dates)
        else:
            stop = len(dates) - sum(day > self.day for day in dates) // self.span * self.span
        return dates[max(stop - self.span, 0) : max(stop, self.span)]

    def factors(self, known: Sequence[str]) -> list[str]:
        chosen = self.address.texts("factors")
        if unknown := next((name for name in chosen if name not in known), None):
            raise SettingsError(f"There is no factor {unknown!r} here. {nearest(unknown, known)}")
        return chosen

    def date_control(self, dates: Sequence[date]) -> Control:
        return Control("date", "Date", plain_options(dates[::-1]), str(self.day), clears=("end", "tree"))

    def period_controls(self) -> list[Control]:
        return [
            number_control("span", "Dates shown", self.span, (20, DEFAULT_SPAN, 120, LONGEST_SPAN)),
            Control("end", "Up to", plain_options(self.cube.dates[::-1]), str(self.period[-1])),
        ]

    def factor_control(self, key: str, label: str, known: Iterable[str], value: str | list[str]) -> Control:
        options = {name: f"{name}: {self.study.glossary.description(name)}" for name in known}
        # Stocks that were picked by other factors would otherwise linger in the portfolio.
        return Control(key, label, options, value, wide=True, clears=("codes",) * (key == "factors"))

    def stock_control(self, key: str, label: str, codes: Iterable[str], value: str | list[str]) -> Control:
        return Control(key, label, {code: self.study.label(code) for code in codes}, value, wide=True)

    def stock_link(self, code: str) -> str:
        """To the waterfall of the stock's forecast on this date."""
        return self.address.link(view="stock", date=self.day, code=code, tab=None, basis=None)
