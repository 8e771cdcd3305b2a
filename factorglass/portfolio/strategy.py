"""The settings of one portfolio. Recipes embed them, so this module imports nothing heavy."""

import math
from dataclasses import dataclass
from typing import Literal, get_args

from factorglass.errors import SettingsError, nearest

Kind = Literal["long-short", "long", "long-concentrated", "csi300", "csi500", "index", "top"]

_INDEX_OF_KIND = {"csi300": "000300.SH", "csi500": "000905.SH"}


@dataclass(frozen=True)
class Strategy:
    """How scores become weights, and what trading costs. Weights and rates are fractions."""

    kind: Kind = "long"
    index: str | None = None
    """The index that `index` enhances, or that `top` is measured against."""
    top: int = 50
    """How many stocks `top` holds."""
    max_squared_weight: float | None = 1 / 250
    """Cap on the sum of squared weights (active ones against an index); `long-concentrated` doubles it."""
    max_deviation: float | None = None
    """Cap on each stock's distance from its benchmark weight; 0 holds the benchmark."""
    max_turnover: float | None = None
    """Cap on the weight sold at one rebalance."""
    match_sectors: bool = True
    styles: tuple[str, ...] = ("size",)
    average_days: int = 1
    """Scores are averaged over this many trading days."""
    rebalance_days: int = 1
    """The fewest trading days between rebalances; 1 rebalances on every scored date."""
    capital: float = 1e10
    commission: float = 0.0003
    max_volume_share: float = 0.1
    delisting_recovery: float = 0.0
    """The share of its last price that a delisted stock pays out."""

    def __post_init__(self) -> None:
        if self.kind not in get_args(Kind):
            raise SettingsError(f"No strategy is called {self.kind!r}. {nearest(self.kind, get_args(Kind))}")
        if isinstance(self.styles, str) or len(set(self.styles)) < len(self.styles):
            raise SettingsError(f"`styles` must be a list of distinct names, not {self.styles!r}.")
        object.__setattr__(self, "styles", tuple(self.styles))
        self._check_ranges()
        self._check_combination()

    def _check_ranges(self) -> None:
        for name in ("top", "average_days", "rebalance_days"):
            value = getattr(self, name)
            if not isinstance(value, int) or value < 1:
                raise SettingsError(f"`{name}` must be a whole number of at least 1, not {value!r}.")
        for name in ("max_squared_weight", "max_volume_share"):
            value = getattr(self, name)
            if value is not None and not 0 < value <= 1:
                raise SettingsError(f"`{name}` must be a fraction above 0 and at most 1, not {value!r}.")
        for name in ("max_deviation", "max_turnover", "delisting_recovery"):
            value = getattr(self, name)
            if value is not None and not 0 <= value <= 1:
                raise SettingsError(f"`{name}` must be a fraction from 0 to 1, not {value!r}.")
        if not 0 <= self.commission < 0.1:
            raise SettingsError(f"`commission` must be a fraction below 0.1, not {self.commission!r}.")
        if not 0 < self.capital < math.inf:
            raise SettingsError(f"`capital` must be a positive amount, not {self.capital!r}.")

    def _check_combination(self) -> None:
        if self.kind == "index" and not self.index:
            raise SettingsError("The `index` strategy needs `index`, a code such as 000852.SH.")
        if self.kind not in ("index", "top") and self.index not in (None, _INDEX_OF_KIND.get(self.kind)):
            raise SettingsError(
                f"`{self.kind}` has its own benchmark. For {self.index}, use the kind `index`."
            )
        if self.kind == "top":
            if self.max_deviation is not None or self.max_turnover is not None:
                raise SettingsError(
                    "`top` isn't optimised, so it takes no `max_deviation` or `max_turnover`."
                )
        elif self.max_squared_weight is None and self.max_deviation is None:
            raise SettingsError(
                "Set `max_squared_weight` or `max_deviation`: without a cap, one stock takes all."
            )

    @property
    def index_code(self) -> str | None:
        return _INDEX_OF_KIND.get(self.kind, self.index)

    @property
    def on_paper(self) -> bool:
        """Whether it sells short, which is simulated with no borrowing cost and no margin."""
        return self.kind == "long-short"

    @property
    def label(self) -> str:
        """A name for reports."""
        labels = {"long-short": "long-short (on paper)", "top": f"top {self.top}", "index": f"{self.index}"}
        return labels.get(self.kind, self.kind)
