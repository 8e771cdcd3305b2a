"""A recipe: every setting of a study."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, model_validator

from configs.execution import Execution
from configs.gate import Gate
from factorglass.alpha.settings import WITH_BASE, Alpha
from factorglass.errors import SettingsError, nearest
from factorglass.evaluation.recipe import main_among
from factorglass.fitting.settings import BLEND, Fitting, Pruning
from factorglass.mining.settings import MiningSettings
from factorglass.models.settings import ModelSpec
from factorglass.patterns import chosen
from factorglass.portfolio.strategy import Strategy
from factorglass.preprocessing.settings import Preprocessing
from factorglass.samples.settings import Label, Sampling, Universe
from factorglass.selection.settings import Selector
from factorglass.windows.settings import Windows

SUPPLIED = "supplied"
"""In `factors`: every factor of the `exposures` input."""
MINED_PREFIX = "gp."
MAX_GRID_POINTS = 1000
# These change how a run goes about its work, never what it publishes.
_OPERATIONAL = {"name", "execution", "gate", "vendors"}


@dataclass(frozen=True)
class Evaluation:
    factors: tuple[str, ...] = ()
    """Names or globs of the factors to evaluate beside the models' scores."""
    layers: Annotated[int, Field(ge=2, le=100)] = 5
    cost: Annotated[float, Field(ge=0, lt=0.1)] = 0.002
    """Paid on each side of a layer's trade."""


@dataclass(frozen=True)
class Portfolio(Strategy):
    model: str | None = None
    """Whose scores it trades: unless set, the blend, or else the last model listed. A glob is each match."""
    name: str | None = None
    with_base: bool = False
    """Trade the sum of the model's and the base model's expected returns, weighted as `alpha` says."""
    attribute: bool | None = None
    """Whether to split its expected return among the factors; unless set, if `shap` covers the model."""


class Recipe(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    name: str
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    factors: tuple[str, ...] = ("wp.*", SUPPLIED)
    """Names or globs of built-in and supplied factors. One that starts with `!` takes its matches out.
    Of `A | B`, the first that the inputs allow is used; `NAME^2` is a standardised factor's square."""
    alpha: Alpha | None = None
    formulas: dict[str, str] = {}
    mining: MiningSettings | None = None
    sampling: Sampling = 1
    universe: Universe = Universe()
    preprocessing: Preprocessing = Preprocessing()
    label: Label = Label()
    windows: Windows = Windows()
    models: Annotated[dict[str, ModelSpec], Field(min_length=1)]
    selectors: dict[str, Selector] = {}
    pruning: Pruning = Pruning()
    blend: dict[str, float] = {}
    evaluation: Evaluation = Evaluation()
    portfolios: tuple[Portfolio, ...] = ()
    execution: Execution = Execution()
    gate: Gate = Gate()
    vendors: tuple[dict[str, Any], ...] = ()

    @cached_property
    def fitting(self) -> Fitting:
        choices = self.pruning, self.selectors, self.blend
        return Fitting(self.models, self.windows, *choices, self.seed, self.alpha, self.label.daily_percent)

    @property
    def scored_models(self) -> list[str]:
        return self.fitting.fitted_names + [BLEND] * bool(self.blend)

    @property
    def main_model(self) -> str:
        return main_among(self.models, self.blend)

    @property
    def traded(self) -> list[Portfolio]:
        """`portfolios`, one for each model that they match, with nothing left unset."""
        return [traded for portfolio in self.portfolios for traded in self._for_each_model(portfolio)]

    def _for_each_model(self, portfolio: Portfolio) -> list[Portfolio]:
        pattern, explained = portfolio.model or self.main_model, self.fitting.explained_names
        models = chosen([pattern], self.scored_models)
        if portfolio.with_base:
            if not self.alpha or models == [self.alpha.base_model]:
                raise SettingsError("A portfolio `with_base` needs `alpha`, and a model other than the base.")
            models = [model for model in models if model != self.alpha.base_model]
        if not models:
            raise SettingsError(
                f"A portfolio names no model: {pattern!r}. {nearest(pattern, self.scored_models)}"
            )
        label, plus = portfolio.name or portfolio.label, WITH_BASE * portfolio.with_base
        return [
            replace(
                portfolio,
                model=model,
                name=label if portfolio.name and model == pattern else f"{model}{plus}: {label}",
                attribute=model in explained if portfolio.attribute is None else portfolio.attribute,
            )
            for model in models
        ]

    def changed(self, **settings: Any) -> Self:
        return type(self)(**{name: getattr(self, name) for name in type(self).model_fields} | settings)

    def binding(self) -> dict[str, Any]:
        """The settings that a published name is bound to."""
        return self.model_dump(mode="json", exclude=_OPERATIONAL)

    def model_post_init(self, _: object) -> None:
        """Making `fitting` checks the models, the windows and the pruning against each other."""
        _ = self.fitting

    @model_validator(mode="after")
    def _check_portfolios(self) -> Self:
        names = [portfolio.name for portfolio in self.traded]
        if repeated := next((name for name in names if names.count(name) > 1), None):
            raise SettingsError(f"Two portfolios are called {repeated!r}. Give each its own `name`.")
        return self

    @model_validator(mode="after")
    def _check_grids(self) -> Self:
        for name, spec in self.models.items():
            points = 1
            for setting, values in spec.grid.items():
                points *= len(values)
                if points > MAX_GRID_POINTS:
                    raise SettingsError(f"`models.{name}.grid` has over {MAX_GRID_POINTS} points.")
                for value in values:
                    try:
                        _MODEL.validate_python(asdict(spec) | {setting: value})
                    except ValidationError as error:
                        problem = error.errors()[0]["msg"]
                        raise SettingsError(
                            f"`models.{name}.grid.{setting}` has {value}: {problem}."
                        ) from None
        return self


_MODEL = TypeAdapter(ModelSpec)
