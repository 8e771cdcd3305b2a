"""The settings of one model. Both boosters take XGBoost's names for what they share."""

from dataclasses import dataclass, field, fields
from itertools import product
from typing import Annotated, Literal

from annotated_types import Ge, Gt, Interval

from factorglass.errors import SettingsError

Kind = Literal["linear", "icir", "xgboost", "lightgbm", "forest"]
Target = Literal["return", "winsorised", "excess", "zscore", "rank", "normal", "residual", "class"]
Metric = Literal["mse", "auc", "rank_ic"]
Share = Annotated[float, Interval(gt=0, le=1)]
Count = Annotated[int, Ge(1)]
Penalty = Annotated[float, Ge(0)]

_BOOSTER_NUMBERS = (
    *("n_estimators", "max_depth", "learning_rate", "subsample", "colsample_bytree", "min_child_weight"),
    *("gamma", "reg_lambda", "max_bin", "early_stopping_rounds"),
)
TUNABLE: dict[Kind, tuple[str, ...]] = {
    "linear": ("alpha", "sector_alpha"),
    "icir": ("stepwise_t",),
    "xgboost": _BOOSTER_NUMBERS,
    "lightgbm": (*_BOOSTER_NUMBERS, "num_leaves", "min_child_samples", "extra_trees"),
    "forest": ("n_estimators", "max_depth", "subsample", "colsample_bytree", "min_child_samples"),
}
_FOR_EVERY_KIND = (
    "kind",
    "target",
    "factors",
    "sectors",
    "train_months",
    "max_rows",
    "half_life_months",
    "weight_by",
    "grid",
    "metric",
)
_DECORRELATION = ("against", "decorrelate_within", "decorrelate_with")
_ALPHA_STEPS = ("decorrelate", "max_p_value", "shrink", "expected_return", "match")
_BOOSTER_OPTIONS = ("boost_from", "max_factors", "monotone", "chain", "max_chain_trees")


@dataclass(frozen=True)
class ModelSpec:
    """One model of a study."""

    kind: Kind
    target: Target = "return"
    """What the model learns, made from the label within each date. `class` makes it a classifier."""
    factors: tuple[str, ...] = ("*",)
    """Names or globs of the study's factors that it reads. One that starts with `!` takes its matches out."""
    sectors: tuple[Literal[1, 2, 3], ...] = ()
    """The sector levels that enter as dummies."""
    train_months: Count | None = None
    """Learn from only this many of the window's newest months."""
    max_rows: Annotated[int, Ge(100)] | None = None
    """Learn from a random sample of at most so many of those rows."""
    half_life_months: Annotated[float, Gt(0)] | None = None
    """A row's weight halves with every so many months of age."""
    weight_by: dict[str, Annotated[float, Interval(ge=-2, le=2)]] = field(default_factory=dict)
    """Factors, each with a number c: a row's weight is exp(c x the feature), the feature held to ±3."""
    grid: dict[str, tuple[int | float, ...]] = field(default_factory=dict)
    """Values to try for any of the numbers below; the validation rows choose."""
    metric: Metric | None = None
    """What a grid or a selector is judged by: AUC for a classifier and MSE otherwise, unless set."""

    alpha: Penalty = 0.0
    """Ridge penalty on the factors; 0 is least squares."""
    sector_alpha: Annotated[float, Gt(0)] | None = None
    """Ridge penalty on the sector dummies, where it differs from `alpha`."""
    stepwise_t: Annotated[float, Gt(0)] | None = None
    """An `icir` model adds factors one by one while they bring this t-statistic; unless set, it has all."""

    n_estimators: Annotated[int, Interval(ge=1, le=10_000)] = 100
    max_depth: Annotated[int, Interval(ge=1, le=30)] = 6
    learning_rate: Share = 0.05
    subsample: Share = 1.0
    colsample_bytree: Share = 1.0
    """The share of factors that a booster's tree, or a forest's split, may use."""
    min_child_weight: Penalty = 1.0
    min_child_samples: Count = 20
    gamma: Penalty = 0.0
    reg_lambda: Penalty | None = None
    """L2 penalty on leaf values; the library's own default unless set."""
    max_bin: Annotated[int, Interval(ge=2, le=1024)] | None = None
    num_leaves: Annotated[int, Interval(ge=2, le=4096)] = 31
    extra_trees: bool = False
    early_stopping_rounds: Count | None = None

    boost_from: str | None = None
    """An earlier linear model of the study, whose output the trees start from."""
    max_factors: Count | None = None
    """The trees read only this many factors: those with the largest straight or V-shaped effects."""
    monotone: dict[str, Literal[-1, 1]] = field(default_factory=dict)
    """Factor names or globs, each with the direction in which the trees' output must follow it."""
    chain: Literal["dart", "walk"] | None = None
    """Continue the previous window's booster (`dart`), or walk on from its settings (`walk`)."""
    max_chain_trees: Count = 200

    decorrelate: Literal["inputs", "label", "prediction"] | None = None
    """What has its fit on the base factors taken out."""
    against: tuple[str, ...] = ()
    """The factors to decorrelate from; `alpha.base` unless set."""
    decorrelate_within: Literal["window", "date"] = "window"
    decorrelate_with: Literal["linear", "trees"] = "linear"
    """How the label is fitted on the base factors."""
    max_p_value: Share | None = None
    """The grid prefers settings whose validation long-short return is this significant."""
    shrink: bool = False
    """Multiply by the target's slope on the out-of-fold predictions, held to [0, 1]."""
    expected_return: bool = False
    """Scale the score to an expected daily return over the mean stock's, in percent."""
    match: Literal["mean", "spread"] | None = None
    """Give each date's scores the training rows' mean, or their mean and their spread."""

    def __post_init__(self) -> None:
        options = _BOOSTER_OPTIONS if self.kind in ("xgboost", "lightgbm") else ()
        own = {*_FOR_EVERY_KIND, *_DECORRELATION, *_ALPHA_STEPS, *TUNABLE[self.kind], *options}
        for setting in fields(self):
            applies = setting.name in own
            if not applies and getattr(self, setting.name) not in (setting.default, {}):
                raise SettingsError(f"`{setting.name}` is no setting of a {self.kind} model.")
        for name, values in self.grid.items():
            if name not in TUNABLE[self.kind] or not values:
                tunable = ", ".join(TUNABLE[self.kind])
                raise SettingsError(f"`grid.{name}` must list values for one of: {tunable}.")
        if self.sector_alpha is not None and not self.alpha:
            raise SettingsError("`sector_alpha` needs an `alpha` above 0.")
        if self.max_factors and (not self.boost_from or self.classifies or self.chain == "dart"):
            raise SettingsError("`max_factors` needs `boost_from`, and is not for classifiers or DART.")
        if self.chain and self.grid:
            raise SettingsError("A model has a `chain` or a `grid`, not both.")
        if self.chain == "dart" and (self.kind != "xgboost" or self.sectors or self.early_stopping_rounds):
            raise SettingsError("A DART chain is an xgboost model without `sectors` or early stopping.")
        if self.chain == "dart" and self.max_chain_trees <= self.n_estimators:
            raise SettingsError("`max_chain_trees` must exceed `n_estimators`, the trees added each day.")
        self._check_alpha_steps()

    def _check_alpha_steps(self) -> None:
        if self.kind == "icir" and (self.sectors or self.half_life_months or self.weight_by):
            raise SettingsError("An icir model takes no `sectors`, `half_life_months` or `weight_by`.")
        if self.alpha_step and (self.classifies or self.chain):
            raise SettingsError(f"A classifier or a chain can't have `{self.alpha_step}`.")
        if self.decorrelate and self.boost_from:
            raise SettingsError("A model has `decorrelate` or `boost_from`, not both.")
        trees_fit = self.decorrelate in (None, "label") and self.decorrelate_within == "window"
        if self.decorrelate_with == "trees" and not trees_fit:
            raise SettingsError("`decorrelate_with: trees` is for the label, over the window.")
        if self.max_p_value and self.metric not in (None, "mse"):
            raise SettingsError("With `max_p_value`, settings are judged by their error: leave `metric` out.")

    @property
    def alpha_step(self) -> str | None:
        """The first of its settings that make sense only over many dates."""
        icir = "kind: icir" if self.kind == "icir" else None
        return next((name for name in _ALPHA_STEPS if getattr(self, name)), icir)

    @property
    def grid_points(self) -> list[dict[str, float]]:
        return [dict(zip(self.grid, values, strict=True)) for values in product(*self.grid.values())]

    @property
    def sector_penalty(self) -> float:
        return self.sector_alpha or self.alpha

    @property
    def classifies(self) -> bool:
        return self.target == "class"

    @property
    def needs_validation(self) -> bool:
        tuned = self.grid or self.early_stopping_rounds or self.chain == "walk"
        return bool(tuned or self.shrink or self.max_p_value)
