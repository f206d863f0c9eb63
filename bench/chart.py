"""Draw the chart of the speedups."""

from pathlib import Path

from stellarnn.report.plots import (
    COLOURS,
    create_panels,
    save_figure,
    set_log_scale,
    use_plot_style,
)

CHART_PATH = Path(__file__).parents[1] / "build/speed.png"
FASTER_COLOUR = COLOURS[4]
SLOWER_COLOUR = COLOURS[1]


@use_plot_style
def plot_speedups(speedup_by_workload):
    """Draw a bar for each workload, and return the path of the chart."""
    speedups = list(speedup_by_workload.values())
    positions = range(len(speedups))
    figure, [[ax]] = create_panels(1, 1, (9, 1 + 0.21 * len(speedups)))

    colours = [FASTER_COLOUR if speedup >= 1 else SLOWER_COLOUR for speedup in speedups]
    ax.barh(positions, [speedup - 1 for speedup in speedups], left=1, color=colours, height=0.7)
    for position, speedup in enumerate(speedups):
        ax.text(1.04 * max(speedup, 1), position, f"{speedup:.1f}×", va="center", size=8)
    ax.set_yticks(positions, list(speedup_by_workload), size=8)
    ax.set_xlim(0.9 * min(*speedups, 1), 1.5 * max(speedups))
    ax.set_ylim(len(speedups) - 0.4, -0.6)
    ax.set_xlabel("Speedup over the fastest baseline")
    set_log_scale(ax.xaxis)

    CHART_PATH.parent.mkdir(exist_ok=True)
    save_figure(figure, CHART_PATH, overwrite=True)
    return CHART_PATH
