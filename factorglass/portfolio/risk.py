"""The sectors and styles that a portfolio matches, as they were known at each rebalance."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from factorglass.arrays import Days, Floats, Ints
from factorglass.errors import SettingsError, nearest
from factorglass.market.calendar import distinct_days
from factorglass.market.industry import with_sectors
from factorglass.market.market import Market, carry_forward
from factorglass.portfolio.schedule import Schedule, panel

UNCLASSIFIED = "unclassified"


@dataclass(frozen=True)
class Exposures:
    """What some stocks are exposed to on one date."""

    sector_names: list[str]
    sectors: Ints
    """Each stock's position in `sector_names`."""
    style_names: list[str]
    styles: Floats
    """Shape (styles, stocks): z-scores across these stocks, 0 where a value is missing."""

    def of(self, weights: Floats) -> Floats:
        """Each sector's weight, then each style's exposure."""
        return np.append(np.bincount(self.sectors, weights, len(self.sector_names)), self.styles @ weights)


class RiskModel:
    def __init__(
        self, market: Market, schedule: Schedule, names: tuple[str, ...], frame: pl.LazyFrame | None
    ) -> None:
        self.notes: list[str] = []
        if not market.has("industry.level1"):
            self.notes.append("Sectors are left out: the inputs have no `industry` table.")
        self._sector_names, self._sectors = _sector_panel(market, schedule.dates)
        self._styles: dict[str, Floats] = {}
        supplied = [] if frame is None else [c for c in frame.collect_schema() if c not in ("date", "code")]
        supplied = [name for name in supplied if name != "forward_return"]
        for name in names:
            if name == "size" and (market.has("bars.total_shares") or market.has("bars.float_shares")):
                self._styles[name] = market.log_size[schedule.rows]
            elif frame is not None and name in supplied:
                self._styles[name] = _latest(frame, name, market, schedule.dates)
            elif name != "size":
                raise SettingsError(f"No exposures hold the style {name!r}. {nearest(name, supplied)}")
            else:
                self.notes.append("Size is left out: the bars have no `total_shares` or `float_shares`.")

    def at(self, rebalance: int, stocks: Ints) -> Exposures:
        sectors = self._sectors[rebalance, stocks]
        present = np.bincount(sectors) > 0
        styles = [_standardised(values[rebalance, stocks]) for values in self._styles.values()]
        return Exposures(
            [self._sector_names[sector] for sector in np.flatnonzero(present)],
            (np.cumsum(present) - 1)[sectors],
            list(self._styles),
            np.array(styles).reshape(len(styles), len(stocks)),
        )


def _standardised(values: Floats) -> Floats:
    known = np.isfinite(values)
    if not known.any() or not np.ptp(values[known]):
        return np.zeros(len(values))
    return np.where(known, (values - values[known].mean()) / values[known].std(), 0.0)


def _latest(frame: pl.LazyFrame, name: str, market: Market, dates: Days) -> Floats:
    """A style on the frame's latest date up to each of `dates`; shape (dates, stocks)."""
    days = distinct_days(frame)
    latest = np.searchsorted(days, dates, side="right") - 1
    if latest[0] < 0:
        raise SettingsError(f"The style {name!r} has no values on or before the first score, {dates[0]}.")
    used, positions = np.unique(days[latest], return_inverse=True)
    rows = frame.select("date", "code", name).join(pl.LazyFrame({"date": used}), on="date", how="semi")
    return panel(rows.collect(), name, used, market)[positions]


def _sector_panel(market: Market, dates: Days) -> tuple[list[str], Ints]:
    """The sectors' names, and each stock's position among them with shape (dates, stocks)."""
    # Sectors seldom change, so they are looked up only on the first date and on the first after a change.
    lookups = [market.codes.to_frame().with_columns(row=pl.lit(0, pl.Int64))]
    for column in ("start", "end"):
        if market.has(f"industry.{column}"):
            changes = market.inputs["industry"].select("code", column).drop_nulls().collect()
            rows = np.searchsorted(dates, changes[column].to_numpy())
            lookups.append(changes.select("code", row=rows).filter(pl.col("row") < len(dates)))
    cells = pl.concat(lookups).join(market.codes.to_frame(), on="code", how="semi")
    rows = cells["row"].to_numpy()
    found = with_sectors(cells.with_columns(date=dates[rows]), market.inputs)["level1"].fill_null(
        UNCLASSIFIED
    )
    sectors = np.full((len(dates), len(market.codes)), np.nan)
    sectors[rows, market.columns_of(cells["code"])] = found.rank("dense").to_numpy() - 1
    return found.unique().sort().to_list(), carry_forward(sectors).astype(np.int64)
