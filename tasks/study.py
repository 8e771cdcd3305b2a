"""A recipe set against the inputs at hand: the factors that it gets, and what it must leave out."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import polars as pl

from configs.recipe import MINED_PREFIX, Portfolio, Recipe
from factorglass.alpha.settings import BASE
from factorglass.errors import InputError, SettingsError, nearest
from factorglass.factors.catalogue import FACTORS
from factorglass.factors.definition import Factor
from factorglass.fitting.settings import SECTOR, SECTOR_BASELINE
from factorglass.formulas import as_factor
from factorglass.labels import PRICE_COLUMNS
from factorglass.market.tables import Inputs, available_columns
from factorglass.patterns import chosen
from factorglass.samples.squares import SQUARED, square_of
from factorglass.samples.timeline import Timeline, build_timeline
from tasks.factor_choice import FactorChooser

_TABLE_COLUMNS = ("date", "code", "model", "base", SECTOR, "level1", "level2", "level3", "log_size", "label")


@dataclass(frozen=True)
class Study:
    recipe: Recipe
    built_in: tuple[str, ...]
    formulas: dict[str, str]
    supplied: tuple[str, ...]
    supplied_label: bool
    with_sector: bool
    """Whether some model reads sectors, so that explanations have a `sector` column."""
    skipped: dict[str, str] = field(default_factory=dict)
    portfolios: tuple[Portfolio, ...] = ()
    """Those of the recipe that the inputs allow."""

    @property
    def features(self) -> list[str]:
        return [*self.built_in, *self.formulas, *self.supplied]

    @property
    def explained_columns(self) -> list[str]:
        return self.features + [SECTOR] * self.with_sector

    def computed_factors(self) -> list[Factor]:
        formulas = {name: as_factor(name, text) for name, text in self.formulas.items()}
        known = FACTORS | formulas
        named = [known.get(name) or square_of(known[name.removesuffix(SQUARED)]) for name in self.built_in]
        return [*named, *formulas.values()]

    @cached_property
    def tables_read(self) -> set[str]:
        """The input tables that exposures and labels may depend on."""
        needed = {column.partition(".")[0] for factor in self.computed_factors() for column in factor.inputs}
        if "reports" in needed:
            needed |= {"statements", "dividends"}
        if self.recipe.universe.screen:
            needed.add("index_weights")
        return (
            needed | {"bars", "calendar", "stocks", "industry"} | ({"exposures"} if self.supplied else set())
        )

    def timeline(self, inputs: Inputs) -> Timeline:
        return build_timeline(
            inputs,
            self.recipe.sampling,
            self.recipe.label,
            supplied_dates=bool(self.supplied),
            supplied_label=self.supplied_label,
        )


def resolve_study(recipe: Recipe, inputs: Inputs) -> Study:
    """Raises a UserError if the recipe can't run on these inputs."""
    if "bars" not in inputs and "exposures" not in inputs:
        raise InputError(
            "A study needs `bars` or `exposures`, and the inputs have neither. Add them with --data."
        )
    columns = available_columns(inputs)
    formulas, skipped = {}, {}
    for name, text in recipe.formulas.items():
        if absent := [column for column in as_factor(name, text).inputs if column not in columns]:
            skipped[name] = ", ".join(absent)
        else:
            formulas[name] = text
    base = recipe.alpha.base if recipe.alpha else ()
    choice = FactorChooser(inputs, formulas).choose(recipe.factors, base)
    supplied_label = bool(choice.supplied) and "exposures.forward_return" in columns
    skipped = choice.skipped | skipped
    portfolios, untraded = _tradable(recipe, inputs)
    study = Study(
        _resolved(recipe, choice.base, supplied_label),
        choice.built_in,
        formulas,
        choice.supplied,
        supplied_label=supplied_label,
        with_sector="industry" in inputs and any(spec.sectors for spec in recipe.models.values()),
        skipped=skipped | _skipped_steps(recipe, columns) | untraded,
        portfolios=portfolios,
    )
    if set(study.features) == set(choice.base) and not recipe.mining:
        needs = "; ".join(f"{name} needs {absent}" for name, absent in list(skipped.items())[:3])
        which = "factors beside the base" if base else "factors"
        raise InputError(f"None of the recipe's {which} can be computed from the inputs. {needs}".strip())
    _check_label(study, columns)
    _check_names(study)
    return study


def _resolved(recipe: Recipe, base: tuple[str, ...], supplied_label: bool) -> Recipe:
    """With what fitting must know of the inputs: the base factors' names, and the label's unit."""
    if recipe.alpha:
        recipe = recipe.changed(alpha=replace(recipe.alpha, base=base))
    if supplied_label and any(spec.expected_return for spec in recipe.models.values()):
        recipe = recipe.changed(label=replace(recipe.label, daily_percent=False))
    return recipe


def _tradable(recipe: Recipe, inputs: Inputs) -> tuple[tuple[Portfolio, ...], dict[str, str]]:
    """The portfolios that can be traded, and what the others need. An index that is misnamed is an error."""
    if "bars" not in inputs:
        return (), {}
    portfolios, indices = recipe.traded, []
    if "index_weights" in inputs and any(portfolio.index_code for portfolio in portfolios):
        codes = inputs["index_weights"].lazy().select(pl.col("index_code").unique().sort())
        indices = codes.collect().to_series().to_list()
    lacking = [one for one in portfolios if one.index_code and one.index_code not in indices]
    if lacking and indices:
        name, code = lacking[0].name, str(lacking[0].index_code)
        raise InputError(
            f"The portfolio {name!r} needs the members of {code}, and `index_weights` has none. "
            + nearest(code, indices)
        )
    skipped = {f"{portfolio.label} portfolios": "index_weights" for portfolio in lacking}
    return tuple(portfolio for portfolio in portfolios if portfolio not in lacking), skipped


def _skipped_steps(recipe: Recipe, columns: frozenset[str]) -> dict[str, str]:
    has_bars, neutralise = "bars.close" in columns, recipe.preprocessing.neutralise
    cleans = has_bars or not recipe.preprocessing.supplied_clean
    screen = recipe.universe.screen
    steps = {
        "data checks": (True, "bars.close"),
        "neutralised evaluation": (True, "bars.close"),
        "portfolios": (recipe.portfolios, "bars.close"),
        "sector effects": (any(spec.sectors for spec in recipe.models.values()), "industry.level1"),
        "neutralising on industry": (cleans and "industry" in neutralise, "industry.level1"),
        "neutralising on size": (
            cleans and "size" in neutralise and "bars.total_shares" not in columns,
            "bars.float_shares",
        ),
        "leaving out ST stocks": (has_bars and recipe.universe.exclude_st, "bars.is_st"),
        "leaving out new listings": (has_bars and recipe.universe.min_listed_days, "stocks.list_date"),
        "the universe's screen": (screen, "bars.close"),
        "screening on ST status": (screen and has_bars, "bars.is_st"),
        "screening on age": (screen and has_bars, "stocks.list_date"),
        "screening on amount": (screen and has_bars, "bars.amount"),
        "screening on size": (
            screen and has_bars and "bars.total_shares" not in columns,
            "bars.float_shares",
        ),
        "keeping index members": (screen and has_bars and screen.indices, "index_weights.code"),
    }
    return {
        step: needs.removesuffix(".close").removesuffix(".level1").removesuffix(".code")
        for step, (asked, needs) in steps.items()
        if asked and needs not in columns
    }


def _check_label(study: Study, columns: frozenset[str]) -> None:
    if study.supplied_label:
        return
    if "bars.close" not in columns:
        raise InputError(
            "There is nothing to predict: `exposures` lacks `forward_return`, and there are no `bars`."
        )
    prices = study.recipe.label.prices
    if absent := [column for column in PRICE_COLUMNS[prices] if column not in columns]:
        raise InputError(
            f"The {prices} label needs the column {' and '.join(absent)}, which the inputs lack. "
            "Add it, or use --set label.prices=close."
        )


def _check_names(study: Study) -> None:
    recipe, features = study.recipe, study.features
    for name in recipe.formulas:
        if name in (*study.built_in, *study.supplied, *_TABLE_COLUMNS) or name == "*" or name.startswith("^"):
            raise SettingsError(f"A formula can't be named {name!r}. Choose another name.")
    controls = [name for name in recipe.preprocessing.neutralise if name not in ("industry", "size")]
    cleaned = [
        name for name in features if not (recipe.preprocessing.supplied_clean and name in study.supplied)
    ]
    styles = [style for portfolio in recipe.portfolios for style in portfolio.styles if style != "size"]
    named = {
        "pruning.keep": (recipe.pruning.keep, features),
        "pruning.drop": (recipe.pruning.drop, features),
        "preprocessing.neutralise": (controls, cleaned),
        "portfolios.styles": (styles, features),
    }
    for setting, (names, allowed) in named.items():
        if unknown := next((name for name in names if name not in allowed), None):
            raise SettingsError(
                f"`{setting}` names no factor of this study: {unknown!r}. {nearest(unknown, allowed)}"
            )
    if features and set(recipe.pruning.drop) == set(features):
        raise SettingsError("`pruning.drop` leaves no factor.")
    # Mined factors get their names later; this one stands for them.
    known = features + [f"{MINED_PREFIX}*"] * bool(recipe.mining)
    for name, spec in recipe.models.items():
        if unknown := next((one for one in spec.weight_by if one not in (*features, *FACTORS)), None):
            raise SettingsError(
                f"`models.{name}.weight_by` names no factor: {unknown!r}. {nearest(unknown, features)}"
            )
        chosen(list(spec.monotone), known, f"models.{name}.monotone")
        if spec.against and not chosen(spec.against, features, f"models.{name}.against"):
            raise SettingsError(f"`models.{name}.against` leaves no factor.")
        chosen(spec.factors, known + [BASE] * bool(recipe.alpha), f"models.{name}.factors")
        if not recipe.fitting.factors_read(name, known):
            raise SettingsError(f"`models.{name}.factors` leaves no factor.")
    chosen(recipe.evaluation.factors, known, "evaluation.factors")
    # No table has both a column for each model and SHAP's `base`.
    taken = [*features, *(name for name in _TABLE_COLUMNS if name != BASE), SECTOR_BASELINE]
    if clash := next((name for name in recipe.scored_models if name in taken), None):
        raise SettingsError(f"{clash!r} is the name of both a model and a column. Rename the model.")
