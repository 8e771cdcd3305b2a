from collections import Counter
from pathlib import Path

import pytest

from factorglass.errors import SettingsError
from factorglass.factors.catalogue import FACTORS, choose_factors
from factorglass.factors.manual import factor_tables
from factorglass.market.tables import INPUT_TABLES

EVERY_COLUMN = frozenset(
    f"{name}.{column}" for name, table in INPUT_TABLES.items() for column in table.columns
)


def names(patterns, columns=EVERY_COLUMN):
    return [factor.name for factor in choose_factors(patterns, columns)[0]]


def test_the_sets_are_complete():
    assert Counter(name[:2] for name in FACTORS) == {"wp": 56, "ht": 70, "re": 8, "an": 23, "ba": 2}
    assert [len(names([pattern])) for pattern in ("wp.*", "ht.*", "an.*")] == [56, 70, 23]


def test_two_names_for_one_quantity_are_never_both_chosen():
    dropped = {name.removeprefix("ht.") for name in set(names(["ht.*"])) - set(names(["wp.*", "ht.*"]))}
    same = "DP Sales_G_q ROE_ttm ROA_ttm assetturnover_ttm currentratio return_1m std_12m"
    assert dropped == set(same.split())
    assert names(["*.rating_average"]) == ["an.rating_average"]


def test_directions():
    rising = {"valuation", "growth", "quality", "holders", "sentiment"}
    for name, factor in FACTORS.items():
        if name.startswith("ht."):
            up = factor.family in rising or name in ("ht.cashratio", "ht.currentratio")
            assert factor.direction == (1 if up else -1), name
        elif name.startswith("wp."):
            assert factor.direction == 0, name


def test_the_choice_is_in_catalogue_order_without_repeats():
    assert names(["ht.G/PE", "wp.mom*", "wp.size", "wp.mom6"]) == [
        "wp.size",
        "wp.mom12",
        "wp.mom6",
        "wp.momchg",
        "ht.G/PE",
    ]


def test_factors_left_out_name_the_columns_that_they_lack():
    columns = frozenset({"bars.close", "statements.net_profit"})
    chosen, left_out = choose_factors(["wp.lagretn", "wp.ROE", "ht.BP"], columns)
    assert [factor.name for factor in chosen] == ["wp.lagretn"]
    assert left_out == {"wp.ROE": ("statements.equity",), "ht.BP": ("statements.equity", "bars.total_shares")}


def test_a_mistyped_name_gets_suggestions():
    with pytest.raises(SettingsError, match=r"'wp\.sise'.*Nearest: wp\.size"):
        choose_factors(["wp.beta", "wp.sise"], EVERY_COLUMN)


def test_the_manual_is_current():
    page = (Path(__file__).parents[3] / "docs" / "factors.md").read_text(encoding="utf-8")
    assert page.endswith(factor_tables()), "Run: python -m factorglass.factors.manual docs/factors.md"
