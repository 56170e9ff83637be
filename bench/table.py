"""Each driver's best figure for each row, and how Weft compares."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from statistics import geometric_mean, median

WEFT = "Weft"
SUMMARIES: dict[str, Callable[[Iterable[float]], float]] = {
    "geometric mean": geometric_mean,
    "median": median,
    "worst": min,
}


class Table:
    def __init__(self, title: str) -> None:
        self.title = title
        self.rows: dict[str, dict[str, float]] = defaultdict(dict)

    def note(self, driver: str, figures: Mapping[str, float]) -> None:
        for row, figure in figures.items():
            self.rows[row][driver] = min(figure, self.rows[row].get(driver, math.inf))

    def ratios(self) -> dict[str, float]:
        """The better peer's figure over Weft's, in the rows that have both."""
        contested = {row: figures for row, figures in self.rows.items() if WEFT in figures and len(figures) > 1}
        return {
            row: min(figure for driver, figure in figures.items() if driver != WEFT) / figures[WEFT]
            for row, figures in contested.items()
        }

    def markdown(self) -> str:
        drivers = list(dict.fromkeys(driver for figures in self.rows.values() for driver in figures))
        ratios = self.ratios()
        cells = [[self.title, *drivers, "ratio"], ["---"] + ["--:"] * (len(drivers) + 1)]
        for row, figures in self.rows.items():
            cells.append([row, *(rounded(figures.get(driver)) for driver in drivers), rounded(ratios.get(row))])
        if ratios:
            for name, summarize in SUMMARIES.items():
                cells.append([name, *[""] * len(drivers), rounded(summarize(ratios.values()))])
        return "".join(f"| {line[0]:24} | {' | '.join(f'{cell:>7}' for cell in line[1:])} |\n" for line in cells)


def rounded(figure: float | None) -> str:
    """Three significant digits, with no exponent."""
    return "-" if figure is None else f"{figure:.{max(0, 2 - math.floor(math.log10(figure)))}f}"
