"""Mining new factors by genetic programming over price and volume formulas."""

from factorglass.mining.admission import Mined
from factorglass.mining.fitness import Fitness, score_formulas
from factorglass.mining.ground import Ground, mining_market, prepare
from factorglass.mining.search import SearchState, advance, mine, pending, run_round
from factorglass.mining.settings import MiningSettings
from factorglass.mining.targets import round_target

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
