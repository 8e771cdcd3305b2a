"""Equal-weight layers of a signal, traded from one date to the next."""

import numpy as np
import polars as pl
from numba import njit
from numpy.typing import NDArray

from factorglass.arrays import Flags, Floats, Ints
from factorglass.evaluation.ranks import lines, slot_of
from factorglass.evaluation.section import Measured, Section

# What `_rebalance` works out for each layer. "Open" stocks are those that could be traded.
_MEMBERS, _STAYED, _FILLED, _STUCK, _KEPT, _PRICED, _GAIN, _UNPRICED, _OPEN_UNPRICED, _OPEN_GAIN = range(10)
_SHARE, _SHRINK = 10, 11
# A stock as its last date left it: the layer that wanted it, the one that held it, and its weight there.
_POSITION = np.dtype(
    [("date", np.int32), ("wanted", np.uint8), ("held", np.uint8), ("weight", float)], align=True
)


@njit(nogil=True, cache=True)
def _assign(ranks: Floats, layers: int, tally: Ints, out: Ints) -> None:
    for row in range(len(ranks)):
        line, count = ranks[row], 0
        for slot in range(len(tally)):
            tally[slot] = 0
        for j in range(len(line)):
            if line[j] == line[j]:
                tally[slot_of(line[j])] += 1
                count += 1
        below, layer = 0, 1
        for slot in range(1, count + 1):
            while below * layers > layer * (count - 1) and layer < layers:
                layer += 1
            below += tally[slot]
            tally[slot] = layer
        for j in range(len(line)):
            out[row, j] = tally[slot_of(line[j])] if line[j] == line[j] else 0


def assign_layers(ranks: Floats, layers: int) -> Ints:
    """Each stock's layer, from 1 (lowest), given `average_ranks` along the last axis; 0 for NaN.

    With b of n stocks strictly below it, a stock is in layer max(1, ceil(b x layers / (n - 1))). So tied
    stocks stay together, in the lowest layer that any of them would reach, and other layers may be left
    empty. These are the bins of `pandas.qcut` wherever its edges are distinct.
    """
    out, width = np.empty(ranks.shape, dtype=np.int64), ranks.shape[-1]
    _assign(lines(ranks), layers, np.empty(width + 1, dtype=np.int64), out.reshape(-1, width))
    return out


@njit(nogil=True, cache=True, error_model="numpy")
def _rebalance(
    day: int, stocks: Ints, wanted: Ints, tradable: Flags, returns: Floats, book: NDArray, total: Floats
) -> None:
    """Move one signal's `book`, by stock number, to the end of this date's period, and add up `total`.

    Layer 0 collects the stocks in no layer. Unsigned indices spare numba's test for negative ones.
    """
    for j in range(len(stocks)):
        old, layer, gain = book[np.uint64(stocks[j])], np.uint64(wanted[j]), returns[j]
        if old.date != day - 1:
            old.wanted, old.held, old.weight = 0, 0, 0.0
        total[layer, _MEMBERS] += 1.0
        total[layer, _STAYED] += old.wanted == wanted[j]
        if not tradable[j]:
            total[layer, _FILLED] -= 1.0
            total[old.held, _STUCK] += old.weight
            total[old.held, _PRICED] += old.weight if gain == gain else 0.0
            total[old.held, _GAIN] += old.weight * gain if gain == gain else 0.0
            total[old.held, _UNPRICED] += gain != gain
        elif gain == gain:
            total[layer, _OPEN_GAIN] += gain
        else:
            total[layer, _OPEN_UNPRICED] += 1.0
    for k in range(len(total)):
        total[k, _FILLED] += total[k, _MEMBERS]
        share = (1.0 - total[k, _STUCK]) / total[k, _FILLED] if total[k, _FILLED] else 0.0
        total[k, _PRICED] += share * (total[k, _FILLED] - total[k, _OPEN_UNPRICED])
        total[k, _GAIN] += share * total[k, _OPEN_GAIN]
        total[k, _UNPRICED] += total[k, _OPEN_UNPRICED]
        value = total[k, _PRICED] + total[k, _GAIN]
        total[k, _SHARE], total[k, _SHRINK] = share, total[k, _PRICED] / value if value > 0 else 0.0
    for j in range(len(stocks)):
        position, gain = book[np.uint64(stocks[j])], returns[j]
        holder = np.uint8(wanted[j]) if tradable[j] else position.held
        share = total[holder, _SHARE] if tradable[j] else position.weight
        total[holder, _KEPT] += min(share, position.weight) * (position.held == holder)
        position.date, position.wanted, position.held = day, wanted[j], holder
        position.weight = share * ((1.0 + gain) * total[holder, _SHRINK] if gain == gain else 1.0)


@njit(nogil=True, cache=True)
def _trade(
    past: int,
    sizes: Ints,
    stocks: Ints,
    wanted: Ints,
    tradable: Flags,
    returns: Floats,
    books: NDArray,
    out: Floats,
) -> None:
    for signal in range(len(books)):
        for day in range(len(sizes)):
            own, book = stocks[day, : sizes[day]], books[signal]
            _rebalance(
                past + day, own, wanted[signal, day], tradable[day], returns[day], book, out[signal, day]
            )


class Layers:
    """Called on each section in turn: rebalances every signal's layers and gives what they then earn.

    Layers are cut among all stocks with a signal, whatever happens to them later. A stock that can't be
    traded is not bought, and if held it stays at its weight; the others share the rest of the layer equally.
    A held stock without a return is counted in `unpriced` and left out of the layer's mean. A stock without
    a row is sold.
    """

    def __init__(self, signals: int, layers: int, cost: float) -> None:
        self._layers, self._cost, self._past = layers, cost, 0
        self._books = np.zeros((signals, 0), _POSITION)
        self._invested: Floats = np.zeros((signals, 1, layers))

    def __call__(self, section: Section) -> Measured | None:
        if section.holding_return is None:
            return None
        first = self._past + np.arange(len(section.days))[:, None] == 0
        total = self._totals(section, section.holding_return)
        invested = np.where(total[_FILLED] > 0, 1.0, total[_STUCK])
        before = np.concatenate([self._invested, invested[:, :-1]], axis=1)
        self._invested = invested[:, -1:]
        traded = np.maximum(invested + before - 2 * total[_KEPT], 0)
        open_priced = total[_FILLED] - total[_OPEN_UNPRICED]
        gross, cost = invested * total[_GAIN] / total[_PRICED], self._cost * traded
        return {
            "layer": np.arange(1, self._layers + 1),
            "stocks": total[_MEMBERS],
            "unpriced": total[_UNPRICED],
            "gross_return": gross,
            "cost": cost,
            "net_return": gross - cost,
            "universe_return": (total[_OPEN_GAIN].sum(axis=2) / open_priced.sum(axis=2))[..., None],
            "turnover": np.where(first, np.nan, 1 - total[_STAYED] / total[_MEMBERS]),
            "traded": traded,
        }

    def _totals(self, section: Section, returns: Floats) -> Floats:
        """Move the books through these dates. The result has shape (kinds, signals, dates, layers)."""
        known = self._books
        if section.numbered > known.shape[1]:
            self._books = np.zeros((len(known), section.numbered), _POSITION)
            self._books[:, : known.shape[1]] = known
        wanted = assign_layers(section.ranks, self._layers)
        out = np.zeros((*wanted.shape[:2], self._layers + 1, _SHRINK + 1))
        _trade(self._past, section.sizes, section.stocks, wanted, section.tradable, returns, self._books, out)
        self._past += len(section.days)
        return np.moveaxis(out[:, :, 1:], -1, 0)


def top_minus_bottom(layers: pl.DataFrame, count: int) -> pl.DataFrame:
    """One unit long in layer `count` and one short in layer 1. Returns are null if either is empty."""
    top, bottom = (layers.filter(pl.col("layer") == layer) for layer in (count, 1))
    return top.select(
        "date",
        "signal",
        gross_return=top["gross_return"] - bottom["gross_return"],
        cost=top["cost"] + bottom["cost"],
        turnover=(top["turnover"] + bottom["turnover"]) / 2,
        traded=top["traded"] + bottom["traded"],
    ).with_columns(net_return=pl.col("gross_return") - pl.col("cost"))
