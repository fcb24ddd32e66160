"""Accuracy against tokens."""

import io
from itertools import cycle
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter

_MARKERS = "os^Dv<>PX"


def accuracy_against_tokens(strategies: dict[str, Any]) -> str:
    """An SVG document."""
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    costs = {"Output tokens": ["output_tokens"], "Input and output tokens": ["input_tokens", "output_tokens"]}
    for axes, (label, counted) in zip(panels, costs.items(), strict=True):
        for (name, figures), marker in zip(strategies.items(), cycle(_MARKERS)):
            if (accuracy := figures["accuracy"]) is not None:
                low, high = figures["interval"]
                tokens = max(sum(figures["per_question"][each] for each in counted), 1)
                axes.errorbar(
                    tokens, accuracy, [[accuracy - low], [high - accuracy]], fmt=marker, capsize=3, label=name
                )
        axes.set(xscale="log", xlabel=f"{label} for each question")
        left, right = axes.get_xlim()
        axes.set_xlim(left / 1.6, right * 1.6)
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.xaxis.set_major_formatter("{x:,g}")
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    panels[0].set(ylabel="Accuracy, with its 95% interval", ylim=(0, min(panels[0].get_ylim()[1], 1.02)))
    panels[0].yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    return as_svg(figure)


def as_svg(figure: Figure) -> str:
    svg = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "reckon"}):
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None, "Type": None, "Format": None})
    return svg.getvalue()
