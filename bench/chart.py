"""Draws tables' ratios as bars, in panels side by side."""

from pathlib import Path
from statistics import geometric_mean

from matplotlib import rc_context
from matplotlib.figure import Figure
from table import Table


def draw(panels: dict[str, Table], path: Path) -> None:
    names = sorted((first := next(iter(panels.values())).ratios()), key=first.__getitem__)
    figure = Figure(figsize=(4.5 * len(panels), 1 + 0.22 * len(names)), layout="constrained")
    for axes, (title, table) in zip(figure.subplots(1, len(panels), sharey=True), panels.items()):
        ratios = [table.ratios()[name] for name in names]
        colours = ["tab:blue" if ratio >= 1 else "tab:red" for ratio in ratios]
        axes.bar_label(axes.barh(names, [ratio - 1 for ratio in ratios], left=1, color=colours), map(times, ratios))
        axes.set(title=f"{title}: {times(geometric_mean(ratios))}", xscale="log", xticks=[])
        axes.set_xlim(min(1, *ratios) / 1.3, max(ratios) * 1.5)
        axes.minorticks_off()
        axes.axvline(1, color="black", linewidth=0.8)
        axes.spines[:].set_visible(False)
    figure.suptitle("Weft's speed, as a multiple of the better of Intel's CPU runtime and PoCL")
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def times(ratio: float) -> str:
    return f"{ratio:.1f}×"
