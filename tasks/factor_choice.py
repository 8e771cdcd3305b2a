"""From a recipe's names, globs, alternatives and squares to the factors that the inputs allow."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from configs.recipe import SUPPLIED
from factorglass.errors import InputError, SettingsError, nearest
from factorglass.factors.catalogue import FACTORS
from factorglass.market.tables import INPUT_TABLES, Inputs, available_columns
from factorglass.patterns import chosen
from factorglass.samples.squares import SQUARED

OR = "|"


@dataclass(frozen=True)
class Choice:
    built_in: tuple[str, ...]
    supplied: tuple[str, ...]
    base: tuple[str, ...]
    skipped: dict[str, str]


class FactorChooser:
    """`formulas` names those that can be computed. The study has them whatever the patterns say."""

    def __init__(self, inputs: Inputs, formulas: Collection[str]) -> None:
        own = inputs["exposures"].collect_schema() if "exposures" in inputs else ()
        self._own = [name for name in own if name not in INPUT_TABLES["exposures"].columns]
        self._columns, self._formulas = available_columns(inputs), formulas
        # A factor of the user's own stands in for a built-in one of the same name.
        self._known = [*(name for name in FACTORS if name not in self._own), *self._own]

    def choose(self, factors: Sequence[str], base: Sequence[str]) -> Choice:
        wanted, passed_over = self._wanted(factors, self._known, "factors")
        in_base, _ = self._wanted(base, [*self._known, *self._formulas], "alpha.base")
        if lacking := next((name for name in in_base if self._absent(name)), None):
            raise InputError(
                f"The base factor {lacking} needs {self._absent(lacking)}, which the inputs lack. "
                "Add it, or name other factors: --set 'alpha.base=[NAME, NAME^2]'."
            )
        if base and not in_base:
            raise SettingsError("`alpha.base` leaves no factor.")
        # Of two names for one quantity only the first is kept, or a model would split its credit.
        first_names: dict[object, str] = {}
        for name in (*in_base, *wanted):
            is_built_in = name in FACTORS and name not in self._own
            first_names.setdefault(FACTORS[name].compute if is_built_in else name, name)
        kept = [name for name in dict.fromkeys((*wanted, *in_base)) if name in first_names.values()]
        skipped = passed_over | {name: absent for name in kept if (absent := self._absent(name))}
        if skipped and "bars.close" not in self._columns:
            skipped = {"built-in factors": "bars"}
        squares = [name for name in kept if self._root(name) != name]
        usable = [name for name in kept if not self._absent(name) and name in (*self._known, *squares)]
        supplied = tuple(name for name in usable if self._root(name) in self._own)
        built_in = tuple(name for name in usable if name not in supplied)
        return Choice(
            built_in, supplied, tuple(name for name in dict.fromkeys(in_base) if name in kept), skipped
        )

    def _wanted(
        self, patterns: Sequence[str], known: list[str], setting: str
    ) -> tuple[list[str], dict[str, str]]:
        """The names in the order of `known`, then the squares; and what the alternatives passed over need."""
        spelled: list[str] = []
        passed_over: dict[str, str] = {}
        for pattern in patterns:
            options = [pattern] if pattern in known else [option.strip() for option in pattern.split(OR)]
            needs = {option: self._needs(option, known) for option in options} if len(options) > 1 else {}
            taken = next((option for option, absent in needs.items() if absent == ""), options[0])
            passed_over |= {one: absent for one in options[: options.index(taken)] if (absent := needs[one])}
            spelled += self._spelled_out(taken)
        squares = [name for name in dict.fromkeys(spelled) if self._root(name) != name and name[0] != "!"]
        roots = [*self._known, *self._formulas]
        if unknown := next((root for root in map(self._root, squares) if root not in roots), None):
            raise SettingsError(
                f"In `{setting}`, there is no {unknown!r} to square. {nearest(unknown, roots)}"
            )
        return chosen(spelled, [*known, *squares], setting), passed_over

    def _spelled_out(self, pattern: str) -> list[str]:
        return {SUPPLIED: self._own, f"!{SUPPLIED}": [f"!{name}" for name in self._own]}.get(
            pattern, [pattern]
        )

    def _needs(self, pattern: str, known: list[str]) -> str | None:
        """Empty if the pattern gives a factor, else what its first match lacks; None without a match."""
        needs = [self._absent(name) for name in chosen(self._spelled_out(self._root(pattern)), known)]
        return (needs[0] if all(needs) else "") if needs else None

    def _root(self, name: str) -> str:
        return name if name in self._own or name in self._formulas else name.removesuffix(SQUARED)

    def _absent(self, name: str) -> str:
        root = self._root(name)
        inputs = () if root in self._own or root in self._formulas else FACTORS[root].inputs
        return ", ".join(column for column in inputs if column not in self._columns)
