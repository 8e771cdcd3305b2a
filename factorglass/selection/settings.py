"""What a feature selector does. Recipes embed this, so it imports nothing heavy."""

import math
from dataclasses import dataclass

from factorglass.errors import SettingsError, nearest

_RANKED = ("best_k", "share")

RULES = {
    "variance": _RANKED,
    "f_test": (*_RANKED, "fpr", "fdr", "fwe"),
    "mutual_information": _RANKED,
    "lasso": ("alpha",),
    "linear_svm": ("C",),
    "logistic": ("C",),
    "forest": ("above_mean", *_RANKED),
    "adaboost": ("above_mean", *_RANKED),
}
"""The rules that each method allows, its default first."""

_ERROR_RATES = (0.0001, 0.001, 0.01, 0.05, 0.2)
_DEFAULT_GRIDS: dict[str, tuple[float, ...]] = {
    "best_k": (20, 30, 40, 50, 60),
    "share": (0.3, 0.45, 0.6, 0.75, 0.9),
    "fpr": _ERROR_RATES,
    "fdr": _ERROR_RATES,
    "fwe": _ERROR_RATES,
    "alpha": (0.02, 0.01, 0.005, 0.002, 0.001),
    "C": (0.005, 0.01, 0.02, 0.05),
    "above_mean": (1.0, 0.75, 0.5),
}
# The squared hinge is four times as steep as the logistic loss at zero, so it needs a quarter of the C.
_SVM_GRID = (0.00125, 0.0025, 0.005, 0.0125)


@dataclass(frozen=True)
class Selector:
    """A way to score features, a rule to keep some, and the values of that rule's setting to try.

    rule           a grid value is
    best_k         the number of features to keep
    share          the share of features to keep, in (0, 1]
    fpr, fdr, fwe  the false positive, false discovery or family-wise error rate, in (0, 1]
    alpha          the Lasso's penalty, with features and label standardised
    C              the inverse of the L1 penalty, as in scikit-learn
    above_mean     the multiple of the mean importance that a feature must reach

    An empty `rule` or `grid` becomes the default. Default grids suit about 70 factors, fewest features first.
    """

    method: str = "f_test"
    rule: str = ""
    grid: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        if self.method not in RULES:
            raise SettingsError(f"There is no selector {self.method!r}. {nearest(self.method, RULES)}")
        allowed = RULES[self.method]
        rule = self.rule or allowed[0]
        if rule not in allowed:
            raise SettingsError(
                f"The {self.method} selector has no rule {rule!r}. Use {' or '.join(allowed)}."
            )
        grid = self.grid or (_SVM_GRID if self.method == "linear_svm" else _DEFAULT_GRIDS[rule])
        if not isinstance(grid, tuple | list):
            raise SettingsError(f"A selector's grid is a list of numbers, not {grid!r}.")
        object.__setattr__(self, "rule", rule)
        object.__setattr__(self, "grid", tuple(dict.fromkeys(_checked(rule, value) for value in grid)))


def _checked(rule: str, value: float) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < math.inf:
        raise SettingsError(f"The grid of {rule} must hold positive numbers, not {value!r}.")
    if rule == "best_k" and value != int(value):
        raise SettingsError(
            f"The grid of best_k must hold whole numbers, not {value}. For a fraction, use share."
        )
    if rule in ("share", "fpr", "fdr", "fwe") and value > 1:
        raise SettingsError(f"The grid of {rule} must hold fractions of at most 1, not {value}.")
    return float(value)
