"""Everything that decides what one window's fit does."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal

from annotated_types import Ge, Interval

from factorglass.alpha.settings import BASE, UNDECORRELATED, Alpha
from factorglass.errors import SettingsError, nearest
from factorglass.models.settings import ModelSpec
from factorglass.patterns import chosen
from factorglass.selection.settings import Selector
from factorglass.windows.settings import Windows

SECTOR = "sector"
"""The one contribution that stands for all of a stock's sector dummies."""
BLEND = "blend"
SECTOR_BASELINE = "sectors"


@dataclass(frozen=True)
class Pruning:
    """Which factors each model is refitted without, as `NAME-pruned`."""

    method: Literal["none", "post", "useless", "pre"] = "none"
    shuffles: Annotated[int, Interval(ge=1, le=50)] = 3
    """Shuffles behind each permutation importance. `post` drops a factor if all of them lowered the error."""
    period_months: Literal[1, 2, 3, 4, 6, 12] = 1
    """`useless` and `pre` judge factors on the calendar period before the date's own."""
    count: Annotated[int, Ge(1)] = 10
    """How many factors `pre` drops, and how long the two lists of `useless` are."""
    keep: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    refit_on_validation: bool = False
    """In a daily study, the refit learns from the validation stocks too. Rolling refits always do."""
    explain_refits: bool = False
    """Publish `shap` for the pruned and the selected models too."""
    curve: tuple[Annotated[int, Interval(ge=0, le=200)], ...] = ()
    """Other values of `shuffles` (for `post`) or `count` to refit with, for the `pruning_curve` table."""

    def __post_init__(self) -> None:
        if both := set(self.keep) & set(self.drop):
            raise SettingsError(f"`keep` and `drop` both name {', '.join(sorted(both))}.")
        if self.method == "none" and (self.keep or self.drop or self.curve):
            raise SettingsError("`keep`, `drop` and `curve` need a pruning `method`.")

    @property
    def by_period(self) -> bool:
        return self.method in ("useless", "pre")

    @property
    def repeats(self) -> int:
        return max((self.shuffles, *self.curve)) if self.method == "post" else self.shuffles


@dataclass(frozen=True)
class Fitting:
    models: dict[str, ModelSpec]
    windows: Windows = field(default_factory=Windows)
    pruning: Pruning = field(default_factory=Pruning)
    selectors: dict[str, Selector] = field(default_factory=dict)
    """Each model is fitted again behind each selector, as `MODEL-SELECTOR`."""
    blend: dict[str, float] = field(default_factory=dict)
    seed: int = 0
    alpha: Alpha | None = None
    daily_percent: bool = True
    """Whether the labels are mean daily returns in percent, and not whole periods' fractions."""

    def __post_init__(self) -> None:
        daily = self.windows.kind == "daily"
        names = [*self.fitted_names, BLEND, SECTOR_BASELINE]
        if repeated := next((name for name in names if names.count(name) > 1), None):
            raise SettingsError(f"The model name {repeated!r} is taken. Choose another.")
        for name in self.blend:
            if name not in self.fitted_names:
                raise SettingsError(f"`blend` names no model: {name!r}. {nearest(name, self.fitted_names)}")
        for name, spec in self.models.items():
            self._check_start(name, spec)
            if spec.chain and not daily:
                raise SettingsError(f"`models.{name}.chain` is for daily windows.")
            if spec.alpha_step and daily:
                raise SettingsError(f"`models.{name}` has `{spec.alpha_step}`, which is for rolling windows.")
            if spec.decorrelate and not (spec.against or self.alpha):
                raise SettingsError(f"`models.{name}.decorrelate` needs `against`, or `alpha.base`.")
        if self.alpha:
            self._check_alpha(self.alpha)
        validates = any(spec.needs_validation for spec in self.models.values())
        if (
            not daily
            and not self.windows.folds
            and (validates or self.selectors or self.pruning.method != "none")
        ):
            raise SettingsError(
                "Grids, early stopping, shrinkage, selectors and pruning need `windows.folds` of 1 or more."
            )
        if not daily and self.selectors and self.windows.fold_style == "blocks":
            raise SettingsError(
                "Selectors need `windows.fold_style: expanding`: blocks judge them on rows that they saw."
            )
        if not daily and (self.pruning.by_period or self.pruning.curve):
            raise SettingsError("Pruning by period, and pruning curves, are for daily windows.")

    def _check_alpha(self, alpha: Alpha) -> None:
        if alpha.base_model not in self.models:
            raise SettingsError(
                f"`alpha.base_model` names no model: {alpha.base_model!r}. "
                + nearest(alpha.base_model, self.models)
            )
        if len(self.models) == 1:
            raise SettingsError("`alpha` needs a model beside the base model.")
        if unscaled := next((name for name, spec in self.models.items() if not spec.expected_return), None):
            raise SettingsError(
                f"With `alpha`, models are added up. Set `models.{unscaled}.expected_return` to true."
            )

    def factors_read(self, name: str, features: Sequence[str]) -> list[str]:
        """Those of the study's `features` that a model reads."""
        base = self.alpha.base if self.alpha else (BASE,)
        meanings = {BASE: base, f"!{BASE}": [f"!{factor}" for factor in base]}
        return chosen(
            [one for word in self.models[name].factors for one in meanings.get(word, [word])], features
        )

    def _check_start(self, name: str, spec: ModelSpec) -> None:
        if spec.boost_from is None:
            return
        earlier = list(self.models)[: list(self.models).index(name)]
        start = self.models[spec.boost_from] if spec.boost_from in earlier else None
        if start is None or start.kind != "linear" or start.classifies != spec.classifies:
            raise SettingsError(
                f"`models.{name}.boost_from` must name a linear model listed before it, "
                "and both or neither must be classifiers."
            )
        if start.decorrelate:
            raise SettingsError(f"`models.{name}.boost_from` can't name a decorrelated model.")

    @property
    def prunable(self) -> list[str]:
        """A DART chain's old trees can't forget a factor, so it has no refit."""
        prunes = self.pruning.method != "none"
        return [name for name, spec in self.models.items() if prunes and spec.chain != "dart"]

    @property
    def compared(self) -> list[str]:
        """The models that are fitted without their decorrelation too."""
        compares = self.alpha and self.alpha.compare
        return [name for name, spec in self.models.items() if compares and spec.decorrelate]

    @property
    def _refits(self) -> list[str]:
        selected = [f"{name}-{selector}" for name in self.models for selector in self.selectors]
        return [*selected, *(f"{name}-pruned" for name in self.prunable)]

    @property
    def fitted_names(self) -> list[str]:
        return [*self.models, *(name + UNDECORRELATED for name in self.compared), *self._refits]

    @property
    def explained_names(self) -> list[str]:
        unexplained = [] if self.pruning.explain_refits else self._refits
        return [name for name in self.fitted_names if name not in unexplained] + [BLEND] * bool(self.blend)

    @property
    def is_chained(self) -> bool:
        return any(spec.chain for spec in self.models.values())
