"""An account of whole shares and cash that trades under the exchanges' rules."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from factorglass.arrays import Flags, Floats, Ints
from factorglass.market.costs import Lots, stamp_duty
from factorglass.market.limits import Board, boards, locked, stock_days
from factorglass.market.market import Market
from factorglass.portfolio.strategy import Strategy


class Obstacle(IntEnum):
    """Why an order wasn't filled in full."""

    NONE = 0
    SUSPENDED = 1
    LIMIT_UP = 2
    LIMIT_DOWN = 3
    VOLUME = 4
    CASH = 5


@dataclass(frozen=True)
class Trades:
    """One day's orders, one per stock. Sales are negative."""

    stocks: Ints
    ordered: Floats
    reference: Floats
    filled: Floats
    obstacle: Ints
    price: Floats
    commission: Floats
    stamp_duty: Floats


@dataclass(frozen=True)
class Day:
    """One day's trades, and the account at its close."""

    row: int
    trades: Trades
    stocks: Ints
    shares: Floats
    prices: Floats
    cash: float
    cash_in_lieu: float
    """Cash for fractions of shares on ex-rights days, and for delisted stocks."""
    written_off: float
    value: float


def delisted(market: Market) -> Flags:
    """Days from a stock's `delist_date` on, unless it traded that day; shape (days, stocks)."""
    if not market.has("stocks.delist_date"):
        return np.zeros(market.shape, dtype=bool)
    days = stock_days(market, market.inputs["stocks"].select("code", date="delist_date"))
    return (market.dates[:, None] >= days) & ~market.traded


class Account:
    """Call `trade` once for each trading day, in order.

    A stock gets one net order a day, sized before the open from the shares then held. So nothing that is
    bought can be sold before the next day.
    """

    def __init__(self, market: Market, strategy: Strategy) -> None:
        self.market, self.strategy = market, strategy
        self.close = market.carried("close")
        self.locked_down, self.locked_up = locked(market)
        self.delisted = delisted(market)
        self.lots = Lots.of(market.codes)
        self.dutiable = boards(market.codes) != Board.OTHER
        self.buyer_duty, self.seller_duty = stamp_duty(market.dates)
        self.shares = np.zeros(len(market.codes))
        self.wanted = np.full(len(market.codes), np.nan)
        """The position that each open order works towards; NaN without one."""
        self.cash = self.value = float(strategy.capital)

    def weights(self, row: int) -> Floats:
        """Each stock's share of the account at the close of `row`, the day last traded."""
        return np.where(self.shares != 0, self.shares * self.close[row] / self.value, 0.0)

    def trade(self, row: int, targets: Floats | None = None) -> Day:
        """Run one day. New `targets`, weights of the last close's value, replace all open orders."""
        reference = self.close[row - 1] / self.market.adjustment[row]
        if targets is not None:
            self.wanted = np.where(targets != 0, targets * self.value / self.close[row - 1], 0.0)
        fractions = self._carry_through_ex_rights(row, reference)
        recovered, written_off = self._remove_delisted(row, reference)
        self.cash += fractions + recovered
        trades = self._fill(row, *self._orders(), reference)
        stocks = np.flatnonzero(self.shares)
        shares, prices = self.shares[stocks], self.close[row, stocks]
        self.value = self.cash + float(shares @ prices)
        return Day(
            row, trades, stocks, shares, prices, self.cash, fractions + recovered, written_off, self.value
        )

    def _carry_through_ex_rights(self, row: int, reference: Floats) -> float:
        """Scale positions so that their value is unchanged; the cash paid for fractions of a share."""
        steps = self.market.adjustment[row]
        self.wanted *= steps
        stocks = np.flatnonzero((steps != 1) & (self.shares != 0))
        exact = self.shares[stocks] * steps[stocks]
        self.shares[stocks] = np.floor(exact + 1e-6)
        return float((exact - self.shares[stocks]) @ reference[stocks])

    def _remove_delisted(self, row: int, reference: Floats) -> tuple[float, float]:
        """The cash that delisted holdings bring, and the loss. A short is bought back at its last price."""
        self.wanted[self.delisted[row]] = np.nan
        stocks = np.flatnonzero(self.delisted[row] & (self.shares != 0))
        values = self.shares[stocks] * reference[stocks]
        self.shares[stocks] = 0
        loss = float(values[values > 0].sum()) * (1 - self.strategy.delisting_recovery)
        return float(values.sum()) - loss, loss

    def _orders(self) -> tuple[Ints, Floats]:
        """Board lots towards the wanted positions. Only an order that closes a position may be an odd lot."""
        stocks = np.flatnonzero(np.abs(self.wanted - self.shares) > 0)
        gaps = self.wanted[stocks] - self.shares[stocks]
        in_lots = np.sign(gaps) * self.lots.round_down(np.abs(gaps), stocks)
        ordered = np.where(self.wanted[stocks] == 0, gaps, in_lots)
        return stocks[ordered != 0], ordered[ordered != 0]

    def _fill(self, row: int, stocks: Ints, ordered: Floats, reference: Floats) -> Trades:
        buying = ordered > 0
        vwap = self.market.vwap[row, stocks]
        price = np.where(vwap > 0, vwap, self.close[row, stocks])
        duty = np.where(buying, self.buyer_duty[row], self.seller_duty[row]) * self.dutiable[stocks]
        filled, obstacle = self._allowed(row, stocks, ordered)
        per_share = price * (1 + np.sign(ordered) * (self.strategy.commission + duty))
        needed = filled[buying] @ per_share[buying]
        available = self.cash - filled[~buying] @ per_share[~buying]
        if needed > max(available, 0) and not self.strategy.on_paper:
            cut = filled.copy()
            cut[buying] = self._affordable(
                stocks[buying], filled[buying], per_share[buying], max(available, 0)
            )
            obstacle[cut < filled], filled = Obstacle.CASH, cut
        self.cash -= float(filled @ per_share)
        self.shares[stocks] += filled
        self._close_orders(stocks, buying, obstacle)
        value = np.abs(filled) * price
        commission = value * self.strategy.commission
        return Trades(stocks, ordered, reference[stocks], filled, obstacle, price, commission, value * duty)

    def _allowed(self, row: int, stocks: Ints, ordered: Floats) -> tuple[Floats, Ints]:
        """How much of each order the market takes, and what stops the rest."""
        room = self.market.bar("volume")[row, stocks] * self.strategy.max_volume_share
        too_large = np.abs(ordered) > room
        filled = np.where(too_large, np.sign(ordered) * self.lots.round_down(room, stocks), ordered)
        obstacle = np.where(too_large, Obstacle.VOLUME, Obstacle.NONE)
        for reason, stopped in (
            (Obstacle.LIMIT_UP, self.locked_up[row, stocks] & (ordered > 0)),
            (Obstacle.LIMIT_DOWN, self.locked_down[row, stocks] & (ordered < 0)),
            (Obstacle.SUSPENDED, ~self.market.traded[row, stocks]),
        ):
            obstacle[stopped], filled[stopped] = reason, 0
        return filled, obstacle

    def _affordable(self, stocks: Ints, shares: Floats, per_share: Floats, cash: float) -> Floats:
        """Purchases scaled down alike. Leftover cash buys a lot more of those that rounding cut most."""
        exact = shares * (cash / (shares @ per_share) * (1 - 1e-9))
        bought = self.lots.round_down(exact, stocks)
        next_up = np.maximum(bought + self.lots.step[stocks], self.lots.smallest[stocks]).clip(max=shares)
        queue = np.argsort((bought - exact) * per_share, kind="stable")
        served = queue[np.cumsum(((next_up - bought) * per_share)[queue]) < cash - bought @ per_share]
        bought[served] = next_up[served]
        return bought

    def _close_orders(self, stocks: Ints, buying: Flags, obstacle: Ints) -> None:
        """Keep what is unfilled for tomorrow, except purchases that no open sale could still pay for."""
        unfilled = obstacle != Obstacle.NONE
        if not unfilled[~buying].any():
            unfilled &= obstacle != Obstacle.CASH
        wanted = self.wanted[stocks[unfilled]]
        self.wanted.fill(np.nan)
        self.wanted[stocks[unfilled]] = wanted
