from datetime import date, timedelta

import polars as pl

from factorglass.figures import charts
from factorglass.figures.glossary import FAMILY_COLOURS, Glossary


def test_thinning_keeps_the_last_value_or_the_deepest():
    days = [date(2013, 1, 1) + timedelta(n) for n in range(1000)]
    rows = pl.DataFrame({"date": days, "value": [-9 if n == 501 else n for n in range(1000)]})
    assert charts.thinned(rows, "value", 30).row(-1) == (days[-1], 999)
    deepest = charts.thinned(rows, "value", 30, "min")
    assert (len(deepest), deepest["value"].min()) == (30, -9)


def test_bars_keep_their_order_and_their_families_colours():
    rows = pl.DataFrame({"factor": ["wp.BM", "wp.mom6", "ht.EP"], "value": [3.0, 2.0, 1.0]})
    figure = charts.factor_bars(rows, "value", Glossary(), x="size")
    assert figure["layout"]["yaxis"]["categoryarray"] == rows["factor"].to_list()
    assert [(bars["y"], bars["x"], bars["marker"]["color"]) for bars in figure["data"]] == [
        (["wp.BM", "ht.EP"], [3, 1], FAMILY_COLOURS["value"]),
        (["wp.mom6"], [2], FAMILY_COLOURS["momentum"]),
    ]
