from contextlib import suppress
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from factorglass.formulas import parse
from factorglass.formulas.parser import MAX_DEPTH, FormulaError
from factorglass.formulas.terminals import TERMINALS
from factorglass.mining.breeding import Breeder
from factorglass.mining.settings import MiningSettings

PUBLISHED = {
    "ts_corr(sub(open,free_turn),close,10)": "ts_corr(open - free_turn, close, 10)",
    "rank_mul(turn,add(high,volume))": "rank_mul(turn, high + volume)",
    "ts_corr(high,low,20)": "ts_corr(high, low, 20)",
    "correlation(div(vwap,high),high,10)": "ts_corr(vwap / high, high, 10)",
    "ts_sum(rank(correlation(high,low,20)),20)": "ts_sum(rank(ts_corr(high, low, 20)), 20)",
    "-ts_stddev(volume,5)": "-ts_stddev(volume, 5)",
    "-ts_cov(delay(turn,3),volume,7)": "-ts_cov(delay(turn, 3), volume, 7)",
    "-sigmoid(rank(ts_cov(turn,close,10)))": "-sigmoid(rank(ts_cov(turn, close, 10)))",
    "-div(add(turn,volume),ts_zscore(close,9))": "-((turn + volume) / ts_zscore(close, 9))",
}


@pytest.mark.parametrize(("text", "printed"), PUBLISHED.items())
def test_published_formulas_are_read_and_printed(text, printed):
    assert str(parse(text)) == printed
    assert parse(printed) == parse(text)


def test_infix_follows_the_usual_precedence():
    formula = parse("high - low - -open * 2 / close")
    assert formula.name == "sub"
    assert formula == parse("sub(sub(high,low),div(mul(neg(open),2),close))")
    assert formula != parse("high - (low - -open * 2 / close)")


def test_printing_keeps_the_tree():
    breeder = Breeder(
        Random(1), list(TERMINALS), MiningSettings(), ["add", "sub", "mul", "div", "neg", "delta"]
    )
    for formula in (breeder.drawn() for _ in range(300)):
        again = parse(str(formula))
        assert [(p.name, p.number) for p in again.walk()] == [(p.name, p.number) for p in formula.walk()]


@pytest.mark.parametrize(
    ("text", "place", "problem"),
    [
        ("ts_men(close,5)", 1, "Nearest: ts_mean"),
        ("rank(clsoe)", 6, "Nearest: close"),
        ("ts_mean(close)", 14, r"as in ts_mean\(x, window\)"),
        ("rank(close,open)", 11, r"expected '\)'"),
        ("ts_mean(close,2.5)", 15, "whole number"),
        ("ts_mean(close,volume)", 15, "whole number"),
        ("ts_mean(close,501)", 15, "from 1 to 500"),
        ("ts_stddev(close,1)", 17, "from 2 to 500"),
        ("delay(close,-1)", 13, "lag must be"),
        ("signedpower(close,0)", 19, "positive"),
        ("close+1e999", 7, "too large"),
        ("rank(1+2)*close", 6, "constant"),
        ("2*3", 1, "constant"),
        ("(close", 7, "found the end"),
        ("close open", 7, "an operator or the end"),
        ("", 1, "found the end"),
        ("__import__('os')", 1, "unknown name"),
        ("close.real", 6, "found '.'"),
        ("delay(delay(delay(close,500),500),1)", 1, "looks back 1001 days"),
    ],
)
def test_errors_point_at_the_place(text, place, problem):
    with pytest.raises(FormulaError, match=problem) as caught:
        parse(text)
    message, shown, pointer = str(caught.value).split("\n")
    assert f"character {place}:" in message
    assert (shown, pointer) == (f"  {text}", " " * (place + 1) + "^")


@pytest.mark.parametrize(
    "text", ["(" * 900 + "close" + ")" * 900, "-" * 1900 + "close", "+".join(["low"] * 400), "x" * 10**6]
)
def test_limits_are_refused_before_the_stack_overflows(text):
    with pytest.raises(FormulaError, match=r"nested 50 deep|2000 characters"):
        parse(text)


def test_the_deepest_formula_can_be_printed_and_read_again():
    formula = parse("neg(" * MAX_DEPTH + "close" + ")" * MAX_DEPTH)
    assert parse(str(formula)).depth == MAX_DEPTH


@settings(max_examples=200)
@given(
    st.lists(st.sampled_from([*"(),+-*/.e ２²\n", "close", "delay", "rank", "5"]), max_size=9).map("".join)
)
def test_any_text_is_a_formula_or_a_formula_error(text):
    with suppress(FormulaError):
        assert parse(str(parse(text))) == parse(text)
