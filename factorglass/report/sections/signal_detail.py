"""One model's or one factor's evaluation in full."""

from collections.abc import Callable, Sequence

import polars as pl

from factorglass.evaluation.recipe import spec_of
from factorglass.figures import charts, style
from factorglass.figures.units import score_unit
from factorglass.report.blocks import Block, Chart, Choice, Table
from factorglass.store.reader import Published

PERFORMANCE = {
    "annual_return": ("Return a year", ".1%"),
    "annual_excess": ("Excess a year", "+.1%"),
    "tracking_error": ("Tracking error", ".1%"),
    "information_ratio": ("IR", ".2f"),
    "volatility": ("Volatility", ".1%"),
    "sharpe": ("Sharpe", ".2f"),
    "max_drawdown": ("Max drawdown", ".1%"),
    "calmar": ("Calmar", ".2f"),
    "turnover": ("Turnover a date", ".0%"),
    "annual_costs": ("Costs a year", ".1%"),
}
_MEASURE_NAMES = {"rank_ic": "RankIC", "ic": "IC", "auc": "AUC", "accuracy": "Accuracy"}
_MEASURE_NAMES |= {f"neutral_{key}": f"{name}, neutralised" for key, name in _MEASURE_NAMES.items()}
_GROUPINGS = {"industry": "Industry", "size": "Size group; 1 is the smallest"}
_MOST_GROUPS = 40
_MOST_LAYERS = 10


def _grown(column: str) -> pl.Expr:
    return (1 + pl.col(column).fill_null(0)).clip(0).cum_prod()


class SignalDetail:
    """Reads each evaluation table once, however many signals are shown."""

    def __init__(self, study: Published) -> None:
        self._study, self._layers = study, study.manifest.recipe["evaluation"]["layers"]
        self._parts: dict[str, tuple[dict[tuple[str], pl.DataFrame], pl.DataFrame]] = {}
        self._top = f"layer {self._layers}"
        costs = pl.col("annual_traded") * study.manifest.recipe["evaluation"]["cost"]
        summary = study.table("layer_summary").drop_nulls("annual_return")
        self._performance = summary.with_columns(annual_costs=costs).collect()
        self.top_layers = self._performance.filter(portfolio=self._top)

    def _rows(self, table: str, signal: str) -> pl.DataFrame:
        if table not in self._parts:
            rows = self._study.table(table).collect()
            self._parts[table] = rows.partition_by("signal", as_dict=True), rows.clear()
        parts, empty = self._parts[table]
        return parts.get((signal,), empty)

    @staticmethod
    def choice(
        label: str, signals: Sequence[str], points: int, *makers: Callable[[str, int], list[Block]]
    ) -> Choice:
        """`points` is the most that a line through time may have."""
        return Choice(label, {name: [b for make in makers for b in make(name, points)] for name in signals})

    def forecast_blocks(self, signal: str, points: int) -> list[Block]:
        return [
            self._ic_by_date(signal, points),
            self._tests(signal),
            *self._decay(signal),
            *self._calibration(signal),
            *self._by_year(signal),
            *self._groups(signal),
        ]

    def _ic_by_date(self, signal: str, points: int) -> Chart:
        ic = self._rows("ic", signal).drop_nulls("rank_ic")
        runs = charts.thinned(ic, "rank_ic", points, "mean")
        marker = {"color": style.PALETTE[0], "line": {"width": 0}}
        trace = style.bars(runs["date"], runs["rank_ic"], marker=marker)
        figure = style.figure([trace], x=charts.date_axis(), y="RankIC", height=300, bargap=0.1)
        caption = (
            f"Each bar is the mean of about {len(ic) / len(runs):.1f} dates." if len(runs) < len(ic) else ""
        )
        return Chart("RankIC by date", figure, caption, half=True)

    def _tests(self, signal: str) -> Table:
        measure = pl.col("measure")
        rows = self._rows("ic_summary", signal).sort(
            measure.cast(pl.Enum(list(_MEASURE_NAMES)), strict=False)
        )
        columns = {
            "mean": ("Mean", ".4f"),
            "ir": ("IR", ".2f"),
            "t_stat": ("t", ".1f"),
            "p_value": ("p", ".3f"),
        }
        named = rows.with_columns(measure.replace(_MEASURE_NAMES))
        caption = "Tested against chance: 0, or 0.5 for AUC and accuracy."
        return Table("Every measure", named, {"measure": "Measure"} | columns, caption, half=True)

    def _decay(self, signal: str) -> list[Chart]:
        rows = self._rows("decay_summary", signal).drop_nulls("rank_ic")
        now = self._rows("ic_summary", signal).filter(measure="rank_ic")
        if rows.is_empty():
            return []
        rows = pl.concat([now.select(lag=pl.lit(0, pl.Int64), rank_ic="mean"), rows], how="diagonal")
        lag = "Age of the signal, in scored dates"
        return [
            Chart("Decay", charts.columns(rows, "lag", {"rank_ic": ""}, x=lag, y="Mean RankIC"), half=True),
            Chart(
                "Autocorrelation",
                charts.columns(
                    rows[1:], "lag", {"autocorrelation": ""}, x=lag, y="Rank correlation with today's"
                ),
                half=True,
            ),
        ]

    def _calibration(self, signal: str) -> list[Chart]:
        rows = self._rows("calibration_summary", signal).drop_nulls("realised")
        text = [f"Layer {layer}" for layer in rows["layer"]]
        trace = style.line(rows["predicted"], rows["realised"], mode="lines+markers", hovertext=text)
        y = charts.number_axis("Mean label that followed", "%")
        unit = f" ({score_unit(self._study, signal)})" if spec_of(self._study, signal) else ""
        figure = style.figure([trace], x=f"Mean signal in the layer{unit}", y=y, height=300)
        return [Chart("Predicted against realised, by layer", figure, half=True)] if len(rows) else []

    def _by_year(self, signal: str) -> list[Table]:
        yearly = self._rows("ic_by_year", signal)
        if yearly["year"].n_unique() < 2:
            return []
        rows = yearly.filter(measure="rank_ic").join(
            yearly.pivot("measure", index="year", values="mean"), "year", maintain_order="left"
        )
        columns = {
            "year": "Year",
            "dates": ("Dates", ","),
            "rank_ic": ("RankIC", ".4f"),
            "ir": ("IR", ".2f"),
            "t_stat": ("t", ".1f"),
            "auc": ("AUC", ".3f"),
            "neutral_rank_ic": ("Neutralised", ".4f"),
        }
        return [Table("By year", rows, columns, half=True)]

    def _groups(self, signal: str) -> list[Chart]:
        found = []
        rows = self._rows("group_summary", signal).drop_nulls("mean")
        for (grouping,), groups in rows.partition_by("grouping", as_dict=True).items():
            shown = groups.head(_MOST_GROUPS)
            if grouping == "industry":
                shown = shown.sort("mean", "group", descending=True)
            figure = charts.columns(
                shown, "group", {"mean": ""}, x=_GROUPINGS.get(grouping, ""), y="Mean RankIC"
            )
            figure["data"][0]["hovertext"] = [
                f"Mean signal {predicted:.3g}, mean label {realised:.2%}"
                for predicted, realised in shown.select("predicted", "realised").fill_null(0).iter_rows()
            ]
            caption = f"The first {len(shown)} of {len(groups)} groups." if len(shown) < len(groups) else ""
            found.append(
                Chart(f"RankIC within each {grouping} group", figure, caption, half=len(shown) <= 32)
            )
        return found

    def layer_blocks(self, signal: str, points: int) -> list[Block]:
        summary = self._performance.filter(signal=signal)
        if summary.is_empty():
            return []
        number = pl.col("portfolio").str.extract(r"(\d+)").cast(pl.Int64)
        summary = summary.sort(number, descending=True, nulls_last=True, maintain_order=True)
        yearly = self._rows("layers_by_year", signal).filter(portfolio=self._top)
        by_year = {key: PERFORMANCE[key] for key in ("annual_excess", "information_ratio", "max_drawdown")}
        return [
            *self._layer_values(signal, points),
            Table(
                "Performance after costs",
                summary,
                {"portfolio": "Portfolio"} | PERFORMANCE,
                "Layer 1 has the lowest signals. The universe pays no costs. Top minus bottom is on paper: "
                "it pays nothing to borrow.",
            ),
            *[Table("The top layer by year", yearly, {"year": "Year"} | by_year, half=True)]
            * (len(yearly) > 1),
        ]

    def relative_values(self, signal: str) -> pl.DataFrame:
        """date, layer, name, value: each layer's value after costs, over the universe's."""
        layers = self._rows("layers", signal).drop_nulls("universe_return")
        relative = (_grown("net_return") / _grown("universe_return")).over("layer", order_by="date")
        return layers.select("date", "layer", name=pl.format("layer {}", "layer"), value=relative)

    def _layer_values(self, signal: str, points: int) -> list[Chart]:
        layers = self.relative_values(signal)
        spread = self._rows("layer_spread", signal).drop_nulls("net_return")
        spreads = pl.concat(
            spread.select("date", name=pl.lit(name), value=_grown(column))
            for name, column in (("After costs", "net_return"), ("Before costs", "gross_return"))
        )
        looks = charts.layer_looks(self._layers, _MOST_LAYERS)
        return [
            Chart(
                "Each layer against the universe, after costs",
                charts.over_time(
                    layers, "value", "name", "Value over the universe's", looks=looks, most=points
                ),
                half=True,
            ),
            Chart(
                "Top minus bottom, on paper",
                charts.over_time(spreads, "value", "name", "Value, from 1", most=points),
                half=True,
            ),
        ]
