"""A formula as a factor that any recipe can name."""

from dataclasses import replace

from factorglass.arrays import Floats
from factorglass.factors.definition import Factor, FactorData, shared
from factorglass.formulas.engine import evaluate
from factorglass.formulas.operators import lookback
from factorglass.formulas.parser import parse
from factorglass.formulas.terminals import Panel, inputs_of, read_panel, terminals_of


@shared
def _terminal(data: FactorData, name: str) -> Panel:
    return read_panel(data.market, [name])


def _panel(data: FactorData, terminals: list[str]) -> Panel:
    """Each terminal is read once, however many formulas use it."""
    values = {name: _terminal(data, name).terminals[name] for name in terminals}
    return replace(_terminal(data, "close"), terminals=values)


def as_factor(name: str, text: str, *, direction: int = 0, family: str = "formula") -> Factor:
    """The factor that a formula defines. Its values are the formula's own: `direction` doesn't sign them."""
    formula = parse(text)
    terminals = terminals_of([formula])

    def compute(data: FactorData) -> Floats:
        return evaluate([formula], _panel(data, terminals), data.rows)[0]

    return Factor(
        name=name,
        family=family,
        description=formula.text,
        direction=direction,
        inputs=inputs_of(["close", *terminals]),
        history=lookback(formula),
        compute=compute,
    )
