"""Equal-weight layers of a signal, traded from one date to the next."""

import numpy as np
import polars as pl
from numba import njit

from factorglass.arrays import Flags, Floats, Ints
from factorglass.evaluation.section import Measured, Section, positions_in
from factorglass.kernels.layout import kernel_input

# What `_rebalance` works out for each layer. "Open" stocks are those that could be traded.
_MEMBERS, _STAYED, _FILLED, _STUCK, _KEPT, _PRICED, _GAIN, _UNPRICED, _OPEN_UNPRICED, _OPEN_GAIN = range(10)
_SHARE, _SHRINK = 10, 11


@njit(nogil=True, cache=True)
def _assign(ranks: Floats, layers: int, tally: Ints, out: Ints) -> None:
    for row in range(len(ranks)):
        line, count = ranks[row], 0
        for slot in range(len(tally)):
            tally[slot] = 0
        for j in range(len(line)):
            if line[j] == line[j]:
                tally[int(line[j])] += 1
                count += 1
        below, layer = 0, 1
        for slot in range(1, count + 1):
            while below * layers > layer * (count - 1) and layer < layers:
                layer += 1
            below += tally[slot]
            tally[slot] = layer
        for j in range(len(line)):
            out[row, j] = tally[int(line[j])] if line[j] == line[j] else 0


def assign_layers(ranks: Floats, layers: int) -> Ints:
    """Each stock's layer, from 1 (lowest), given `average_ranks` of shape (signals, stocks); 0 for NaN.

    With b of n stocks strictly below it, a stock is in layer max(1, ceil(b x layers / (n - 1))). So tied
    stocks stay together, in the lowest layer that any of them would reach, and other layers may be left
    empty. These are the bins of `pandas.qcut` wherever its edges are distinct.
    """
    out = np.empty(ranks.shape, dtype=np.int64)
    _assign(kernel_input(ranks), layers, np.empty(ranks.shape[1] + 1, dtype=np.int64), out)
    return out


@njit(nogil=True, cache=True, error_model="numpy")
def _rebalance(
    before: Ints,
    tradable: Flags,
    returns: Floats,
    old: tuple[Ints, Ints, Floats],
    new: tuple[Ints, Ints, Floats],
    totals: Floats,
) -> None:
    """Fill in the layer that holds each stock and its weight there at the period's end, and add up `totals`.

    `old` and `new` are (layer wanted, layer held, weight), and `before` is each stock's column in `old`.
    Layer 0 collects the stocks in no layer.
    """
    for row in range(len(totals)):
        old_wanted, old_held, old_weight = old[0][row], old[1][row], old[2][row]
        wanted, held, weight, total = new[0][row], new[1][row], new[2][row], totals[row]
        # Unsigned indices spare each look-up a test for counting from the end.
        for j in range(len(before)):
            i, layer = np.uint64(before[j]), np.uint64(wanted[j])
            total[layer, _MEMBERS] += 1.0
            total[layer, _STAYED] += old_wanted[i] == wanted[j]
            if tradable[j]:
                held[j] = wanted[j]
                total[layer, _FILLED] += 1.0
            else:
                held[j] = old_held[i]
                total[held[j], _STUCK] += old_weight[i]
        for k in range(len(total)):
            total[k, _SHARE] = (1.0 - total[k, _STUCK]) / total[k, _FILLED]
        for j in range(len(before)):
            i, layer, gain = np.uint64(before[j]), np.uint64(held[j]), returns[j]
            share = total[layer, _SHARE] if tradable[j] else old_weight[i]
            weight[j] = share
            total[layer, _KEPT] += min(share, old_weight[i]) * (old_held[i] == held[j])
            if gain == gain:
                total[layer, _PRICED] += share
                total[layer, _GAIN] += share * gain
                total[layer, _OPEN_GAIN] += gain * tradable[j]
            else:
                total[layer, _UNPRICED] += 1.0
                total[layer, _OPEN_UNPRICED] += tradable[j]
        for k in range(len(total)):
            value = total[k, _PRICED] + total[k, _GAIN]
            total[k, _SHRINK] = total[k, _PRICED] / value if value > 0 else 0.0
        for j in range(len(before)):
            if returns[j] == returns[j]:
                weight[j] *= (1.0 + returns[j]) * total[np.uint64(held[j]), _SHRINK]


class Layers:
    """Called on each date in turn: rebalances every signal's layers and gives what they then earn.

    Layers are cut among all stocks with a signal, whatever happens to them later. A stock that can't be
    traded is not bought, and if held it stays at its weight; the others share the rest of the layer equally.
    A held stock without a return is counted in `unpriced` and left out of the layer's mean. A stock without
    a row is sold.
    """

    def __init__(self, layers: int, cost: float) -> None:
        self._layers, self._cost = layers, cost
        self._stocks = np.empty(0, dtype=np.int64)
        self._book: tuple[Ints, Ints, Floats] | None = None
        self._invested: Floats | float = 0.0

    def __call__(self, section: Section) -> Measured | None:
        if section.holding_return is None:
            return None
        first = self._book is None
        total = self._trade(section, section.holding_return)
        invested = np.where(total[_FILLED] > 0, 1.0, total[_STUCK])
        traded = np.maximum(invested + self._invested - 2 * total[_KEPT], 0)
        self._invested = invested
        open_priced = total[_FILLED] - total[_OPEN_UNPRICED]
        gross, cost = invested * total[_GAIN] / total[_PRICED], self._cost * traded
        return {
            "layer": np.arange(1, self._layers + 1),
            "stocks": total[_MEMBERS],
            "unpriced": total[_UNPRICED],
            "gross_return": gross,
            "cost": cost,
            "net_return": gross - cost,
            "universe_return": (total[_OPEN_GAIN].sum(axis=1) / open_priced.sum(axis=1))[:, None],
            "turnover": np.array(np.nan) if first else 1 - total[_STAYED] / total[_MEMBERS],
            "traded": traded,
        }

    def _trade(self, section: Section, returns: Floats) -> Floats:
        """Move the book to this date. The totals have shape (kinds, signals, layers)."""
        signals, stocks = section.signals.shape
        old, new = self._book or _empty_book(signals, 0), _empty_book(signals, stocks)
        new[0][:, :-1] = assign_layers(section.ranks, self._layers)
        totals = np.zeros((signals, self._layers + 1, _SHRINK + 1))
        before = positions_in(self._stocks, section.stocks)
        _rebalance(before, section.tradable, returns, old, new, totals)
        self._stocks, self._book = section.stocks, new
        return totals[:, 1:].transpose(2, 0, 1)


def _empty_book(signals: int, stocks: int) -> tuple[Ints, Ints, Floats]:
    # The extra last column stays empty: a stock that was not there reads it.
    shape = (signals, stocks + 1)
    return np.zeros(shape, dtype=np.int64), np.zeros(shape, dtype=np.int64), np.zeros(shape)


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
