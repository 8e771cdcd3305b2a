"""The one gate for time: the inputs as day-by-stock arrays that end on a given day."""

from datetime import date
from functools import cached_property
from threading import Lock

import numpy as np
import polars as pl

from factorglass.arrays import Days, Flags, Floats, Ints
from factorglass.errors import InputError
from factorglass.market.calendar import trading_days
from factorglass.market.tables import Inputs, available_columns, known_by, last_before


def carry_forward(values: Floats) -> Floats:
    """Each gap filled with the last value above it in its column."""
    carried = values.copy()
    for row in range(1, len(carried)):
        np.copyto(carried[row], carried[row - 1], where=np.isnan(carried[row]))
    return carried


def _require_bars(inputs: Inputs) -> None:
    if "bars" not in inputs:
        raise InputError("This needs the `bars` table, and the inputs have none.")
    if not isinstance(inputs["bars"], pl.DataFrame | pl.LazyFrame):
        raise InputError("`bars` must be a Polars table. Convert a pandas one with `polars.from_pandas`.")
    schema = inputs["bars"].collect_schema()
    for column, kind in (("date", pl.Date), ("code", pl.String)):
        if schema.get(column) != kind:
            raise InputError(f"`bars` needs a `{column}` column of type {kind}, not {schema.get(column)}.")


class Market:
    """Bars from `start` to `end` as arrays of shape (days, stocks), NaN where there is no value.

    Nothing dated or announced after `end` is reachable from here. Arrays are shared between callers,
    who must not write to them. Each stock's last bar before `start` is read too, so that a price is carried
    over a suspension of any length.
    """

    def __init__(self, inputs: Inputs, start: date | None = None, end: date | None = None) -> None:
        _require_bars(inputs)
        self.inputs = known_by(inputs, end or date.max)
        self.columns = available_columns(inputs)
        self.calendar: Days = trading_days(self.inputs)
        """Every trading day up to `end`, those before `start` included."""
        first = start or date.min
        self.dates: Days = self.calendar[self.calendar >= np.datetime64(first)]
        bars = self.inputs["bars"]
        if self.has("bars.volume"):
            bars = bars.filter(pl.col("volume").ne_missing(0))
        self._bars = pl.concat([last_before(bars, first), bars.filter(pl.col("date") >= first)]).collect()
        self.codes: pl.Series = self._bars["code"].unique().sort()
        # Row 0 of the padded arrays holds the last bar before `start`.
        rows = self.rows_of_column(self._bars["date"]) + 1
        self._cells = rows * len(self.codes) + self.columns_of(self._bars.drop_in_place("code"))
        self._padded_columns: dict[str, Floats] = {}
        self._spreading = Lock()

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.dates), len(self.codes)

    def has(self, *columns: str) -> bool:
        """Whether the inputs have all of these columns, each named `table.column`."""
        return self.columns.issuperset(columns)

    def rows_of(self, days: Days) -> Ints:
        """The row of the last trading day on or before each of `days`; -1 before the first."""
        return np.searchsorted(self.dates, days, side="right") - 1

    def rows_of_column(self, days: pl.Series) -> Ints:
        """`rows_of` for millions of dates, by a table that has a line for each calendar day."""
        numbers = days.to_physical().to_numpy()
        first, last = (numbers.min(), numbers.max()) if len(numbers) else (0, 0)
        return self.rows_of(np.arange(first, last + 1).astype("datetime64[D]")).take(numbers - first)

    def columns_of(self, codes: pl.Series) -> Ints:
        """The column of each of `codes`; -1 for a stock without bars."""
        positions = codes.cast(pl.Enum(self.codes), strict=False).to_physical()
        return positions.cast(pl.Int64).fill_null(-1).to_numpy()

    def _padded(self, column: str) -> Floats:
        with self._spreading:
            if column not in self._padded_columns:
                values = np.full((len(self.dates) + 1, len(self.codes)), np.nan)
                if column in self._bars.columns:  # dropped, so that no column is held twice
                    values.reshape(-1)[self._cells] = (
                        self._bars.drop_in_place(column).cast(pl.Float64).to_numpy()
                    )
                self._padded_columns[column] = values
        return self._padded_columns[column]

    def bar(self, column: str) -> Floats:
        """A column of `bars`: NaN on days without a trade, and everywhere if the column is absent."""
        return self._padded(column)[1:]

    def carried(self, column: str) -> Floats:
        """A column of `bars`, carried forward over days without a trade."""
        return carry_forward(self._padded(column))[1:]

    def previous(self, column: str) -> Floats:
        """A column of `bars` as of the stock's last trade before each day."""
        return carry_forward(self._padded(column))[:-1]

    @cached_property
    def _last_close(self) -> Floats:
        return carry_forward(self._padded("close"))

    @cached_property
    def traded(self) -> Flags:
        return ~np.isnan(self.bar("close"))

    @cached_property
    def is_st(self) -> Flags:
        return self.carried("is_st") == 1

    @cached_property
    def adjustment(self) -> Floats:
        """The day's step in the adjustment factor: 1 except on ex-rights days."""
        step = self._last_close[:-1] / self.bar("pre_close")
        if self.has("bars.adj_factor"):
            given = self.bar("adj_factor") / self.previous("adj_factor")
            np.copyto(step, given, where=~np.isnan(given))
        np.copyto(step, 1.0, where=np.isnan(step))
        return step

    @cached_property
    def adj_factor(self) -> Floats:
        """The adjustment factor, 1 just before `start`. Only ratios between days have a meaning."""
        return np.cumprod(self.adjustment, axis=0, dtype=np.float64)

    @cached_property
    def price(self) -> Floats:
        """The adjusted close, carried forward over suspensions."""
        return self._last_close[1:] * self.adj_factor

    @cached_property
    def returns(self) -> Floats:
        """The return since the stock's previous trade; NaN on suspended days and on its first day."""
        returns = self.bar("close") * self.adjustment
        returns /= self._last_close[:-1]
        returns -= 1
        return returns

    @cached_property
    def vwap(self) -> Floats:
        """The day's mean traded price, unadjusted."""
        return self.bar("amount") / self.bar("volume")

    @cached_property
    def turnover(self) -> Floats:
        return self.bar("volume") / self.carried("float_shares")

    @cached_property
    def float_mv(self) -> Floats:
        """Float market value, carried forward over suspensions."""
        return self._last_close[1:] * self.carried("float_shares")

    @cached_property
    def total_mv(self) -> Floats:
        """Total market value, carried forward over suspensions."""
        return self._last_close[1:] * self.carried("total_shares")

    @cached_property
    def log_size(self) -> Floats:
        """Log market value for neutralising: total value, or float value if there are no total shares."""
        return np.log(self.total_mv if self.has("bars.total_shares") else self.float_mv)
