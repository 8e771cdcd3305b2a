"""What a search can be told."""

from dataclasses import dataclass
from typing import Literal, get_args

from factorglass.errors import SettingsError

Kind = Literal["linear", "nonlinear"]
Residual = Literal["linear", "kernel_pca"]
Target = Literal["return", "rank"]
LONGEST_WINDOW = 20

_RANGES = {
    "population": (2, 20_000),
    "generations": (1, 100),
    "rounds": (1, 100),
    "years": (1, 50),
    "horizon": (1, 250),
    "held_back": (0.05, 0.5),
    "least_rank_ic": (0, 1),
    "least_information": (0, 1),
    "least_z": (0, 100),
    "most_correlation": (0.01, 1),
    "shortlist": (1, 20_000),
    "admit_per_round": (1, 1000),
    "tournament": (1, 20_000),
    "crossover": (0, 1),
    "subtree_mutation": (0, 1),
    "point_mutation": (0, 1),
    "initial_depth": (1, 6),
    "max_depth": (1, 8),
    "parsimony": (0, 1),
}


@dataclass(frozen=True)
class MiningSettings:
    population: int = 500
    """Formulas in each generation, for each kind."""
    generations: int = 4
    rounds: int = 5
    kinds: tuple[Kind, ...] = ("linear", "nonlinear")
    """`linear` breeds for RankIC, `nonlinear` for mutual information."""
    residual: Residual = "kernel_pca"
    """How the factors found so far are taken out of the next round's target."""
    target: Target = "return"
    """Whether the residual is that of the return, or of its rank, which extreme returns don't sway."""
    years: int = 6
    horizon: int = 20
    """Trading days in a label, and between fitness dates, so that labels never overlap."""
    held_back: float = 0.25
    """The share of fitness dates, the latest, that the search never sees."""
    least_rank_ic: float = 0.015
    least_information: float = 0.002
    least_z: float = 3.5
    """Standard errors by which a held-back correlation must exceed what shuffled labels would give."""
    most_correlation: float = 0.7
    shortlist: int = 150
    """The fittest formulas of each kind that are considered for admission after a round."""
    admit_per_round: int = 10
    """For each kind."""
    tournament: int = 20
    crossover: float = 0.4
    subtree_mutation: float = 0.01
    point_mutation: float = 0.01
    initial_depth: int = 4
    max_depth: int = 6
    parsimony: float = 1e-4
    seed: int = 0

    def __post_init__(self) -> None:
        for name, (low, high) in _RANGES.items():
            if not low <= getattr(self, name) <= high:
                raise SettingsError(
                    f"Mining: `{name}` must be from {low} to {high}, not {getattr(self, name)}."
                )
        choices = {
            "kinds": (self.kinds, Kind),
            "residual": ([self.residual], Residual),
            "target": ([self.target], Target),
        }
        for name, (given, allowed) in choices.items():
            if not given or not set(given) <= set(get_args(allowed)):
                raise SettingsError(f"Mining: `{name}` takes {' or '.join(get_args(allowed))}, not {given}.")
        if self.crossover + self.subtree_mutation + self.point_mutation > 1 + 1e-9:
            raise SettingsError(
                "Mining: the chances of crossover and of the mutations add up to more than 1."
            )
        if self.initial_depth > self.max_depth:
            raise SettingsError("Mining: `initial_depth` can't exceed `max_depth`.")

    def threshold(self, kind: Kind) -> float:
        return self.least_rank_ic if kind == "linear" else self.least_information
