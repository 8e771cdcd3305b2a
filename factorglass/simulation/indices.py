"""Three simulated indices, each the value of holding its published weights."""

import numpy as np
import polars as pl

from factorglass.arrays import Flags, Ints
from factorglass.simulation.listings import Listings
from factorglass.simulation.trading import History


def _members(listings: Listings, history: History, row: int) -> dict[str, Ints]:
    listed = np.flatnonzero(listings.listed(row))
    by_size = listed[np.argsort(-history.float_mv[row, listed])]
    large, middle = min(300, len(listings.codes) // 4), min(500, len(listings.codes) // 3)
    return {
        "000001.SH": listed[listings.codes.str.ends_with("SH").to_numpy()[listed]],
        "000300.SH": by_size[:large],
        "000905.SH": by_size[large : large + middle],
    }


def simulate_indices(listings: Listings, history: History, month_ends: Flags) -> dict[str, pl.DataFrame]:
    """`index` and `index_weights`: float-value weights set on the first day and at each month's end."""
    resets = np.union1d([0], np.flatnonzero(month_ends)).tolist()
    levels = {index: np.full(len(listings.dates), 1000.0) for index in _members(listings, history, 0)}
    snapshots = []
    for row, until in zip(resets, [*resets[1:], len(listings.dates)], strict=True):
        for index, members in _members(listings, history, row).items():
            weights = history.float_mv[row, members] / history.float_mv[row, members].sum()
            growth = history.price[row + 1 : until + 1, members] / history.price[row, members]
            levels[index][row + 1 : until + 1] = levels[index][row] * (growth * weights).sum(axis=1)
            day, codes = listings.dates[row].item(), listings.codes.gather(members)
            snapshots.append(
                pl.DataFrame({"index_code": index, "date": day, "code": codes, "weight": weights})
            )
    closes = [pl.DataFrame({"index_code": i, "date": listings.dates, "close": c}) for i, c in levels.items()]
    return {
        "index": pl.concat(closes),
        "index_weights": pl.concat(snapshots).sort("index_code", "date", "code"),
    }
