import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from factorglass.formulas import parse
from factorglass.formulas.engine import evaluate
from factorglass.formulas.operators import OPERATORS, lookback
from factorglass.formulas.rights import ExRights
from factorglass.formulas.terminals import Panel


def awkward(random, stocks):
    """Ties, gaps, constant stretches, zeros, a huge spike, and levels far above their own variation."""
    values = random.normal(size=(16, stocks)).round(random.integers(0, 3))
    values = values * random.choice([1e-30, 1, 1, 1e9, 1e60], stocks) + random.choice([0, 0, 1e9], stocks)
    values[4:10, ::2] = values[4, ::2]
    values[1, -1] = 1e100
    return np.where(random.random(values.shape) < 0.06, np.nan, values)


def values_of(text, **terminals):
    days, stocks = terminals["close"].shape
    return evaluate([parse(text)], Panel(terminals, ExRights.of(np.ones((0, 1))), stocks), np.arange(days))[0]


@pytest.mark.parametrize("name", OPERATORS)
@settings(max_examples=10)
@given(
    seed=st.integers(0, 2**32),
    stocks=st.integers(1, 20),
    days=st.integers(2, 7),
    power=st.sampled_from([0.5, 2, 3, 1.5]),
)
def test_every_operator_matches_an_independent_implementation(reference, name, seed, stocks, days, power):
    operator, random = OPERATORS[name], np.random.default_rng(seed)
    terminals = {"close": awkward(random, stocks), "volume": awkward(random, stocks)}
    number = {None: [], "exponent": [str(power)]}.get(operator.number, [str(days)])
    text = f"{name}({','.join([*list(terminals)[: operator.arity], *number])})"
    found, expected = values_of(text, **terminals), reference(parse(text), terminals)

    # Where terms cancel, the error is relative to their size, not to the result's.
    sizes = {
        "ts_cov": f"ts_stddev(close,{days})*ts_stddev(volume,{days})",
        "decay_linear": f"ts_max(abs(close),{days})",
        "ts_corr": "close*0+1",
        "ts_zscore": "close*0+1",
    }
    size = reference(parse(sizes[name]), terminals) if name in sizes else 0
    np.testing.assert_array_equal(np.isnan(found), np.isnan(expected))
    assert not (abs(found - expected) > 1e-10 * (abs(expected) + size)).any()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ts_argmax(close,4)", 3),
        ("ts_argmin(close,4)", 1),
        ("ts_rank(close,3)", 1 / 3),
        ("decay_linear(close,3)", (3 + 2 * 3 + 3 * 2) / 6),
        ("ts_zscore(close,2)", 2.5 / 0.5**0.5),
        ("ts_corr(close,close*0.1,4)", 1),
        ("ts_corr(close,delay(close,1),2)", np.nan),
        ("close/(close-close+1e-13)", np.nan),
        ("log(close-2)", np.nan),
        ("ts_prod(close*1e200,2)", np.nan),
        ("ts_corr(close*1e200,close,3)", np.nan),
        ("scale(close-close)", np.nan),
        ("ts_mean(close,5)", np.nan),
        ("delay(ts_sum(close,2),9)", np.nan),
    ],
)
def test_values_worked_out_by_hand(text, expected):
    np.testing.assert_allclose(values_of(text, close=np.array([[1.0], [3], [3], [2]]))[-1], expected)


def test_lookback_adds_up_nested_windows_and_lags():
    assert lookback(parse("ts_corr(delay(close,3),rank(ts_sum(turn,10)),5)")) == 13
