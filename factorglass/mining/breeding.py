"""Random formulas, and each generation from the one before."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from factorglass.formulas.operators import OPERATORS, applied
from factorglass.formulas.tree import Formula
from factorglass.mining.settings import LONGEST_WINDOW, MiningSettings

_EXPONENTS = (0.5, 2, 3)
_POINT_REPLACEMENT = 0.4
_OPERATOR_WEIGHT = 9
"""How much likelier crossover is to cut at an operator than at a terminal."""


@dataclass(frozen=True)
class Breeder:
    """Draws every choice from `random`, so its seed fixes the result."""

    random: Random
    terminals: Sequence[str]
    settings: MiningSettings
    operators: Sequence[str] = tuple(OPERATORS)

    def drawn(self) -> Formula:
        """A formula of random depth: half the time a full tree, half the time one that may stop early."""
        return self._grown(
            self.random.randint(1, self.settings.initial_depth), full=self.random.random() < 0.5
        )

    def next_generation(self, parents: Sequence[Formula], fitness: Sequence[float]) -> list[Formula]:
        scores = [
            one - self.settings.parsimony * parent.size for parent, one in zip(parents, fitness, strict=True)
        ]
        return [self._child(parents, scores) for _ in range(self.settings.population)]

    def _child(self, parents: Sequence[Formula], scores: Sequence[float]) -> Formula:
        def winner() -> Formula:
            entrants = self.random.choices(range(len(parents)), k=self.settings.tournament)
            return parents[max(entrants, key=scores.__getitem__)]

        settings, parent, draw = self.settings, winner(), self.random.random()
        if draw < settings.crossover:
            child = self._crossed(parent, winner())
        elif draw < settings.crossover + settings.subtree_mutation:
            child = self._crossed(parent, self.drawn())
        elif draw < settings.crossover + settings.subtree_mutation + settings.point_mutation:
            child = self._point_mutated(parent)
        else:
            child = parent
        return child if child.depth <= settings.max_depth else parent

    def _grown(self, depth: int, *, full: bool) -> Formula:
        def argument() -> Formula:
            stops = not full and self.random.randrange(len(self.terminals) + len(self.operators)) < len(
                self.terminals
            )
            return self._terminal() if depth == 1 or stops else self._grown(depth - 1, full=full)

        name = self.random.choice(self.operators)
        return applied(name, tuple(argument() for _ in range(OPERATORS[name].arity)), self._number(name))

    def _terminal(self) -> Formula:
        return Formula(self.random.choice(self.terminals))

    def _number(self, name: str) -> float | None:
        kind = OPERATORS[name].number
        if kind == "exponent":
            return self.random.choice(_EXPONENTS)
        return None if kind is None else self.random.randint(1 if kind == "lag" else 2, LONGEST_WINDOW)

    def _cut(self, formula: Formula) -> int:
        weights = [_OPERATOR_WEIGHT if part.arguments else 1 for part in formula.walk()]
        return self.random.choices(range(formula.size), weights)[0]

    def _crossed(self, parent: Formula, donor: Formula) -> Formula:
        return _grafted(parent, self._cut(parent), list(donor.walk())[self._cut(donor)])

    def _point_mutated(self, formula: Formula) -> Formula:
        replaced = self.random.random() < _POINT_REPLACEMENT
        if not formula.arguments:
            return self._terminal() if replaced else formula
        name, number = formula.name, formula.number
        if replaced:
            name = self.random.choice(
                [one for one in self.operators if OPERATORS[one].arity == len(formula.arguments)]
            )
            number = self._number(name)
        return applied(name, tuple(map(self._point_mutated, formula.arguments)), number)


def _grafted(formula: Formula, place: int, graft: Formula) -> Formula:
    """`formula` with `graft` for the part that its walk reaches at step `place`."""
    if place == 0:
        return graft
    arguments, place = [], place - 1
    for argument in formula.arguments:
        arguments.append(_grafted(argument, place, graft) if 0 <= place < argument.size else argument)
        place -= argument.size
    return applied(formula.name, tuple(arguments), formula.number)
