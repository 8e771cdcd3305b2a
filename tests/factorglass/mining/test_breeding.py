from random import Random

import pytest

from factorglass.errors import SettingsError
from factorglass.formulas import parse
from factorglass.formulas.operators import OPERATORS
from factorglass.mining import MiningSettings
from factorglass.mining.breeding import Breeder


def test_offspring_are_valid_formulas_within_the_depth_cap():
    settings = MiningSettings(
        population=200, tournament=2, crossover=0.5, subtree_mutation=0.25, point_mutation=0.25
    )
    breeder = Breeder(Random(0), ["close", "turn"], settings)
    first = formulas = [breeder.drawn() for _ in range(200)]
    assert {formula.depth for formula in first} == {1, 2, 3, 4}
    assert {part.name for formula in first for part in formula.walk()} == {*OPERATORS, "close", "turn"}
    for _ in range(4):
        formulas = breeder.next_generation(formulas, [formula.depth for formula in formulas])
    assert max(formula.depth for formula in formulas) == settings.max_depth
    assert len(set(formulas) - set(first)) > 100
    assert all(parse(formula.text) == formula for formula in formulas)


def test_of_two_equally_fit_formulas_the_shorter_breeds():
    breeder = Breeder(Random(0), ["close"], MiningSettings(crossover=0, subtree_mutation=0, point_mutation=0))
    assert set(breeder.next_generation([parse("abs(abs(close))"), parse("close")], [0.1, 0.1])) == {
        parse("close")
    }


@pytest.mark.parametrize(
    "wrong", [{"population": 0}, {"kinds": ()}, {"residual": "pca"}, {"crossover": 1}, {"max_depth": 2}]
)
def test_impossible_settings_are_refused(wrong):
    with pytest.raises(SettingsError, match=next(iter(wrong))):
        MiningSettings(**wrong)
