"""Mining new factors by genetic programming over price and volume formulas.

Every recipe imports `settings`, so the search itself loads on first use.
"""

import importlib
from typing import TYPE_CHECKING, Any

from factorglass.mining.settings import MiningSettings

if TYPE_CHECKING:
    from factorglass.mining.ground import mining_market
    from factorglass.mining.search import (
        Fitness,
        Ground,
        Mined,
        SearchState,
        advance,
        mine,
        pending,
        prepare,
        round_target,
        run_round,
        score_formulas,
    )

__all__ = [
    "Fitness",
    "Ground",
    "Mined",
    "MiningSettings",
    "SearchState",
    "advance",
    "mine",
    "mining_market",
    "pending",
    "prepare",
    "round_target",
    "run_round",
    "score_formulas",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(
        importlib.import_module(f"{__name__}.{'ground' if name == 'mining_market' else 'search'}"), name
    )
