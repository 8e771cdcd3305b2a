"""A recipe set against the inputs at hand: the factors that it gets, and what it must leave out."""

from dataclasses import dataclass, field
from functools import cached_property

from configs.recipe import MINED_PREFIX, SUPPLIED, Recipe
from factorglass.errors import InputError, SettingsError, nearest
from factorglass.factors.catalogue import FACTORS, choose_factors
from factorglass.factors.definition import Factor
from factorglass.fitting.settings import SECTOR, SECTOR_BASELINE
from factorglass.formulas import as_factor
from factorglass.labels import PRICE_COLUMNS
from factorglass.market.tables import INPUT_TABLES, Inputs, available_columns
from factorglass.patterns import chosen
from factorglass.samples.timeline import Timeline, build_timeline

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

    @property
    def features(self) -> list[str]:
        return [*self.built_in, *self.formulas, *self.supplied]

    @property
    def explained_columns(self) -> list[str]:
        return self.features + [SECTOR] * self.with_sector

    def computed_factors(self) -> list[Factor]:
        formulas = [as_factor(name, text) for name, text in self.formulas.items()]
        return [*(FACTORS[name] for name in self.built_in), *formulas]

    @cached_property
    def tables_read(self) -> set[str]:
        """The input tables that exposures and labels may depend on."""
        needed = {column.partition(".")[0] for factor in self.computed_factors() for column in factor.inputs}
        if "reports" in needed:
            needed |= {"statements", "dividends"}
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
    built_in, supplied, skipped = _choose(recipe.factors, inputs, columns)
    formulas = {}
    for name, text in recipe.formulas.items():
        if name in (*built_in, *supplied, *_TABLE_COLUMNS) or name == "*" or name.startswith("^"):
            raise SettingsError(f"A formula can't be named {name!r}. Choose another name.")
        if absent := [column for column in as_factor(name, text).inputs if column not in columns]:
            skipped[name] = ", ".join(absent)
        else:
            formulas[name] = text
    study = Study(
        recipe,
        built_in,
        formulas,
        supplied,
        supplied_label=bool(supplied) and "exposures.forward_return" in columns,
        with_sector="industry" in inputs and any(spec.sectors for spec in recipe.models.values()),
        skipped=skipped | _skipped_steps(recipe, columns),
    )
    if not study.features and not recipe.mining:
        needs = "; ".join(f"{name} needs {absent}" for name, absent in list(skipped.items())[:3])
        raise InputError(f"None of the recipe's factors can be computed from the inputs. {needs}".strip())
    _check_label(study, columns)
    _check_names(study)
    return study


def _choose(
    patterns: tuple[str, ...], inputs: Inputs, columns: frozenset[str]
) -> tuple[tuple[str, ...], tuple[str, ...], dict[str, str]]:
    own = list(inputs["exposures"].collect_schema()) if "exposures" in inputs else []
    own = [name for name in own if name not in INPUT_TABLES["exposures"].columns]
    spelled_out = [
        spelled
        for pattern in patterns
        for spelled in {SUPPLIED: own, f"!{SUPPLIED}": [f"!{name}" for name in own]}.get(pattern, [pattern])
    ]
    wanted = chosen(spelled_out, [*FACTORS, *own], "factors")
    # A factor of the user's own stands in for a built-in one of the same name.
    factors, left_out = choose_factors(
        [name for name in FACTORS if name in wanted and name not in own], columns
    )
    skipped = {name: ", ".join(absent) for name, absent in left_out.items()}
    if skipped and "bars" not in inputs:
        skipped = {"built-in factors": "bars"}
    return tuple(factor.name for factor in factors), tuple(name for name in own if name in wanted), skipped


def _skipped_steps(recipe: Recipe, columns: frozenset[str]) -> dict[str, str]:
    has_bars, neutralise = "bars.close" in columns, recipe.preprocessing.neutralise
    cleans = has_bars or not recipe.preprocessing.supplied_clean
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
    }
    return {
        step: needs.removesuffix(".close").removesuffix(".level1")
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
        chosen(list(spec.monotone), known, f"models.{name}.monotone")
        if not chosen(spec.factors, known, f"models.{name}.factors"):
            raise SettingsError(f"`models.{name}.factors` leaves no factor.")
    chosen(recipe.evaluation.factors, known, "evaluation.factors")
    taken = [*features, *_TABLE_COLUMNS, SECTOR_BASELINE]
    if clash := next((name for name in recipe.scored_models if name in taken), None):
        raise SettingsError(f"{clash!r} is the name of both a model and a column. Rename the model.")
