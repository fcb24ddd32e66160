"""Success against size."""

from itertools import cycle

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from reckon_methods.evaluation.plot import as_svg
from reckon_methods.graphs.table import Table


def success_by_size(table: Table, unit: str) -> str:
    """An SVG document."""
    figure = Figure(figsize=(8, 3.8), layout="constrained")
    axes = figure.subplots()
    for (name, rows), marker in zip(table.operations.items(), cycle("os^Dv<>P")):
        shares = [row.success for row in rows.values()]
        errors = [[abs(row.interval[end] - row.success) for row in rows.values()] for end in (0, 1)]
        axes.errorbar(list(rows), shares, errors, marker=marker, capsize=3, elinewidth=0.7, label=name)
    axes.set_title(f"{table.task} on {table.model}", parse_math=False)
    axes.set_xscale("log", base=2)
    axes.set(xlabel=f"Size, in {unit}", ylabel="Right at the first try, with its 95% interval", ylim=(-0.02, 1.02))
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    figure.legend(loc="outside right center", frameon=False)
    return as_svg(figure)
