"""From scores to a portfolio that could be traded: strategies, the optimiser and the simulator."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from factorglass.portfolio.strategy import Strategy

if TYPE_CHECKING:
    from factorglass.portfolio.attribution import attribute
    from factorglass.portfolio.engine import backtest, backtest_by_year
    from factorglass.portfolio.results import Backtest, summary

__all__ = ["Backtest", "Strategy", "attribute", "backtest", "backtest_by_year", "summary"]

_HOMES = {
    "attribute": "attribution",
    "backtest": "engine",
    "backtest_by_year": "engine",
    "Backtest": "results",
    "summary": "results",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
