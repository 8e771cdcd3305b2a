from datetime import date

import numpy as np
import plotly.graph_objects as go
import polars as pl
import pytest

from factorglass.figures import style


@pytest.mark.parametrize("container", [list, np.array, pl.Series])
def test_numbers_keep_five_digits_and_lose_what_json_cannot_hold(container):
    numbers = container([0.000123456789, -98765432.1, 0.0, np.nan, np.inf])
    assert style.values(numbers) == [0.00012346, -98765432.0, 0.0, None, None]


@pytest.mark.parametrize("container", [list, pl.Series])
def test_dates_are_iso_and_text_is_escaped(container):
    assert style.values(container([None, date(2013, 1, 4)])) == [None, "2013-01-04"]
    assert style.values(container(["<b>市值</b>", None])) == ["&lt;b&gt;市值&lt;/b&gt;", None]
    assert style.values(container([])) == []


def test_text_cannot_reach_a_hover_template_or_mathjax():
    assert style.plain("%{x} $a$") == "&#37;{x} &#36;a&#36;"


def test_plotly_accepts_what_the_helpers_build():
    traces = [
        style.line([1], [2], "a"),
        style.bars(["x"], [1]),
        style.dots([1], [1]),
        *style.band([1], [0], [2]),
    ]
    figure = go.Figure(style.figure(traces, x=style.category_axis("<x>"), y="y"))
    assert figure.layout.xaxis.title.text == "&lt;x&gt;"
    assert [trace.showlegend for trace in figure.data] == [True, False, False, False, False]
