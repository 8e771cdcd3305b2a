"""An explained date as one HTML page that opens offline."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from factorglass.inspection import sections
from factorglass.inspection.explained import ExplainedDate
from factorglass.report.blocks import Choice, Note, Section, Table
from factorglass.report.page import page

_FACTORS_DRAWN = 6
_TREES_DRAWN = 5


def basis(*, hindsight: bool) -> str:
    """What is being explained, in a sentence."""
    if hindsight:
        return "Explains the day's fit to the return that followed: hindsight, never tradable."
    return "Explains the forecast, which was known at the date's close."


def document(
    explained: ExplainedDate, code: str | None = None, factors: Sequence[str] = (), trees: Sequence[int] = ()
) -> str:
    """Without a stock, the page has the best and the worst forecast's. `factors` and `trees` get drawn."""
    study, ends = explained.study, sections.extremes(explained)
    codes = [explained.codes[explained.row(code)]] if code else [*ends["code"][:1], *ends["code"][1:][-1:]]
    drawn = list(dict.fromkeys([*factors, *explained.numeric[:_FACTORS_DRAWN]]))
    overview = sections.day_section(explained, ["prediction", "similarity", *drawn[:3]])
    columns = {"rank": ("Rank", "d"), "code": "Code", "name": "Name", "sector": "Sector"}
    columns["forecast"] = (f"Forecast, {explained.output_unit}", "+.4f")
    listing = [Table("The highest and lowest forecasts", ends, columns)] * bool(len(ends))
    overview = replace(overview, blocks=[*overview.blocks, *listing])
    own = [sections.stock_section, *[sections.lime_section] * explained.can_run] * bool(codes)
    stock = [
        _one_of("Stock", {study.label(one): section(explained, one) for one in codes}) for section in own
    ]
    parts = [*stock, overview] if code else [overview, *stock]
    parts.append(sections.importance_section(explained))
    if explained.can_run:
        parts += [
            _one_of("Factor", {name: sections.factor_section(explained, name, code) for name in drawn}),
            sections.interaction_section(explained, code),
            sections.tree_section(explained, trees or range(min(explained.n_trees, _TREES_DRAWN))),
        ]
    parts.append(sections.sector_section(explained))
    return page(
        f"{study.label(codes[0]) if code else study.name} on {explained.day}",
        [f"Study {study.name}", f"Model {explained.model}", basis(hindsight=explained.hindsight)],
        sections.stock_finding(explained, code) if code else sections.day_finding(explained),
        parts,
        simulated=study.manifest.simulated,
    )


def _one_of(label: str, options: Mapping[str, Section]) -> Section:
    """Sections of one kind as one, with a drop-down list."""
    first = next(iter(options.values()))
    if len(options) == 1:
        return first
    blocks = {name: [Note(one.finding), *one.blocks] for name, one in options.items()}
    finding = f"{first.finding} Choose another {label.lower()} below."
    blocks[next(iter(options))] = list(first.blocks)
    return replace(first, finding=finding, blocks=[Choice(label, blocks)])
