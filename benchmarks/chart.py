"""Draws docs/routines.svg and the README's docs/headline.svg from the tables in docs/performance.md."""

import statistics
from pathlib import Path

from matplotlib import rcParams
from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1] / "docs"
PEERS = {"npx": ("npx", "o", "#0b5cad"), "PyTorch": ("torch", "s", "#d1600f"), "jax.jit": ("jax.jit", "^", "#777777")}
# The README's name for the row of each table that starts with these words.
HEADLINES = {
    "7-operation chain": "7-operation chain",
    "five-point": "five-point stencil",
    "`sum(": "sum of exp times sin",
}


def table(heading):
    """The rows of the first table in a section, as dicts by column."""
    section = (DOCS / "performance.md").read_text().partition(f"## {heading}\n")[2].partition("\n## ")[0]
    lines = next(part for part in section.split("\n\n") if part.startswith("|")).splitlines()
    names, _, *rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]
    return [dict(zip(names, row)) for row in rows]


def speed(row, column="npx"):
    return float(row[column].rstrip("x"))


def headlines():
    """Multiples of NumPy's speed."""
    chains, routines = table("Fused chains"), table("Routines")
    found = {name: speed(row) for start, name in HEADLINES.items() for row in chains if row["work"].startswith(start)}
    return found | {f"{len(routines)} routines, geometric mean": statistics.geometric_mean(map(speed, routines))}


def draw_headlines():
    speeds = headlines()
    figure = Figure(figsize=(5.5, 1.35), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(list(speeds), list(speeds.values()), color=PEERS["npx"][2], height=0.65)
    axes.bar_label(bars, fmt="%.1f", padding=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xticks([1], ["NumPy"])
    axes.set_title("Speed as a multiple of NumPy's, on 2 cores", fontsize=9, loc="left")
    axes.invert_yaxis()
    axes.margins(x=0.1)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return figure


def draw_routines():
    rows = sorted(table("Routines"), key=speed)
    figure = Figure(figsize=(7.5, 7.5), layout="constrained")
    axes = figure.subplots()
    for order, (name, (column, marker, colour)) in enumerate(PEERS.items()):
        points = [(speed(row, column), k) for k, row in enumerate(rows) if row[column]]
        axes.scatter(*zip(*points), marker=marker, color=colour, label=name, s=24, zorder=6 - order)
    axes.set_yticks(range(len(rows)), [row["work"].replace("`", "") for row in rows])
    axes.set(xscale="log", xlabel="speed as a multiple of NumPy's (4 M float64 elements, 2 cores)")
    axes.set_xticks([0.1, 1, 10], ["0.1", "1", "10"])
    axes.axvline(1, color="black", linewidth=0.8)
    axes.grid(axis="y", color="#e5e5e5")
    axes.legend(loc="lower right")
    return figure


def main():
    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "npx", "font.size": 9})
    for name, draw in [("routines.svg", draw_routines), ("headline.svg", draw_headlines)]:
        draw().savefig(DOCS / name, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
