"""An index's weights on any day, from the latest snapshot that was known by then."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from factorglass.arrays import Days, Flags, Floats
from factorglass.errors import InputError, nearest
from factorglass.market.calendar import distinct_days
from factorglass.market.market import Market
from factorglass.market.tables import Inputs


@dataclass(frozen=True)
class Benchmark:
    weights: Floats
    """Shape (stocks,). They sum to 1, or are all 0 where the benchmark is cash."""
    snapshot: date | None = None
    missing_members: int | None = None
    """Members left out for want of a price or a weight. The others are scaled up."""


class Index:
    """The snapshots of one index that dates from `first` to `last` need."""

    def __init__(self, inputs: Inputs, code: str, first: date, last: date) -> None:
        if "index_weights" not in inputs:
            raise InputError(
                f"The benchmark {code} needs the `index_weights` table, and the inputs have none."
            )
        table = inputs["index_weights"].lazy()
        rows = table.filter(pl.col("index_code") == code).collect()
        if rows.is_empty():
            known = table.select(pl.col("index_code").unique().sort()).collect().to_series()
            raise InputError(f"`index_weights` has no rows for the benchmark {code}. {nearest(code, known)}")
        days = distinct_days(rows)
        if days[0].item() > last:
            raise InputError(
                f"The first members of {code} are dated {days[0]}, after the last score, {last}."
            )
        self.code = code
        self.days: Days = days[max(int((days <= np.datetime64(first)).sum()) - 1, 0) :]
        self._snapshots = rows.sort("code").partition_by("date", as_dict=True)

    def on(self, day: np.datetime64, market: Market, delisted: Flags) -> Benchmark | None:
        """The weights at `day`'s close: the snapshot's, moved by prices since. None without a snapshot."""
        earlier = self.days[self.days <= day]
        if not len(earlier):
            return None
        members = self._snapshots[(earlier[-1].item(),)]
        then, now = np.maximum(market.rows_of(np.array([earlier[-1], day])), 0)
        columns = market.columns_of(members["code"])
        stated = self._stated_weights(members, market)
        sizes = market.float_mv[then, columns] if stated is None else stated
        # A member that lists after its snapshot keeps its stated weight.
        growth = market.price[now, columns] / np.where(
            np.isnan(market.price[then, columns]), market.price[now, columns], market.price[then, columns]
        )
        drifted = sizes * growth
        usable = (columns >= 0) & (drifted > 0) & ~delisted[now, columns]
        if not usable.any():
            return None
        weights = np.zeros(len(market.codes))
        weights[columns[usable]] = drifted[usable] / drifted[usable].sum()
        return Benchmark(weights, earlier[-1].item(), int((~usable).sum()))

    def _stated_weights(self, members: pl.DataFrame, market: Market) -> Floats | None:
        """A snapshot's weights, in percent or as fractions; None if it has none."""
        where = f"{self.code} on {members['date'][0]}"
        if "weight" not in members.columns or members["weight"].null_count() == members.height:
            if not market.has("bars.float_shares"):
                raise InputError(f"Weighting {where} needs `index_weights.weight` or `bars.float_shares`.")
            return None
        weights = members["weight"].cast(pl.Float64).to_numpy()
        total = np.nansum(weights)
        if not (0.95 <= total <= 1.05 or 95 <= total <= 105):
            raise InputError(f"The weights of {where} sum to {total:.4g}. They must sum to 1 or to 100.")
        return weights


def published_returns(market: Market, code: str | None) -> Floats:
    """An index's daily returns from the `index` table, shape (days,); NaN where a close is lacking."""
    closes = np.full(len(market.dates), np.nan)
    if code is not None and "index" in market.inputs:
        rows = market.inputs["index"].filter(pl.col("index_code") == code, pl.col("close") > 0).collect()
        found = pl.DataFrame({"date": market.dates}).join(rows, on="date", how="left", maintain_order="left")
        closes = found["close"].cast(pl.Float64).to_numpy()
    return np.append(np.nan, closes[1:] / closes[:-1] - 1)


class Replica:
    """The benchmark's weights held at no cost, with dividends. Call `advance` once a day."""

    def __init__(self, market: Market, delisted: Flags, recovery: float) -> None:
        self.market, self.delisted, self.recovery = market, delisted, recovery
        self.weights = np.zeros(len(market.codes))

    def advance(self, row: int, benchmark: Benchmark | None = None, *, entering: bool = False) -> float:
        """The return of day `row`, from a new `benchmark` or else from the drifted weights.

        An account that is `entering` from cash misses the move up to its fills, and so must its benchmark.
        """
        if benchmark is not None:
            self.weights = benchmark.weights.copy()
        stocks = np.flatnonzero(self.weights)
        gone, weights = self.delisted[row, stocks], self.weights[stocks]
        returns = np.where(gone, self.recovery - 1, np.nan_to_num(self.market.returns[row, stocks]))
        total = float(weights @ returns)
        self.weights[stocks] = np.where(gone, 0, weights * (1 + returns)) / max(1 + total, 1e-12)
        if not entering:
            return total
        after_fills = np.nan_to_num(1 - self.market.vwap[row, stocks] / self.market.bar("close")[row, stocks])
        return float(weights @ ((1 + returns) * after_fills))
