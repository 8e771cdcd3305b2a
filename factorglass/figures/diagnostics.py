"""One factor's diagnostics, side by side."""

from factorglass.figures import charts, style
from factorglass.figures.style import Figure
from factorglass.preprocessing.diagnostics import GROUPS, Diagnostics


def one_factor(found: Diagnostics, at: int, colour: str, unit: str) -> Figure:
    """The factor at that position: both distributions, its quartiles, its coverage and the label by tenth."""
    low, median, high = found.quartiles[at].T
    before, after, share = found.before[at], found.after[at], charts.number_axis("Share of stocks", "%")
    drawn = {
        "Before cleaning": [style.bars(before.centres, before.shares, colour=colour)],
        "After cleaning": [style.bars(after.centres, after.shares, colour=colour)],
        "Against the label": [style.bars(range(1, GROUPS + 1), found.label_by_group[at], colour=colour)],
        "Quartiles": [
            *style.band(found.dates, low, high, colour=colour),
            style.line(found.dates, median, "", colour),
        ],
        "Coverage": [style.line(found.dates, found.coverage[at], colour=colour)],
    }
    axes = [
        (style.axis("Raw value"), share),
        (style.axis("As the models read it"), share),
        (style.axis("Tenth of the factor", dtick=1), style.axis(f"Excess label ({unit})")),
        (charts.date_axis(), style.axis("Raw value")),
        (charts.date_axis(), share | {"range": [0, 1.05]}),
    ]
    return charts.panels(drawn, axes, across=3, row_height=240)
