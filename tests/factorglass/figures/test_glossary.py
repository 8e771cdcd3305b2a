import pytest

from factorglass.factors.catalogue import FACTORS
from factorglass.figures.glossary import FAMILY_COLOURS, Glossary


def test_every_built_in_family_has_a_colour_of_its_own():
    assert {Glossary().family(name) for name in FACTORS} <= set(FAMILY_COLOURS)
    assert len(set(FAMILY_COLOURS.values())) == len(FAMILY_COLOURS)


@pytest.mark.parametrize(
    ("factor", "family", "words"),
    [
        ("wp.size", "trading frictions", "float market value"),
        ("ht.EP", "value", "net profit"),
        ("EP", "value", "going by its name"),
        ("ht.ln_capital^2", "size", "squared"),
        ("spread", "formula", "high/low"),
        ("gp.1", "mined", "ts_sum(turn,5)"),
        ("gp.2", "mined", "mining"),
        ("动量", "own", "Supplied"),
        ("sector", "sector", "sector"),
    ],
)
def test_any_name_has_a_family_and_a_description(factor, family, words):
    entry = Glossary({"spread": "high/low", "gp.1": "ts_sum(turn,5)"}).entry(factor)
    assert entry.family == family
    assert words in entry.description
