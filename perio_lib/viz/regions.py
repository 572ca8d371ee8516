"""The regions paper's figures. `studies` maps the roles "nir" and "visible" to a study each."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from perio_lib.evaluation.metrics import Curve
from perio_lib.experiments.published import DATABASES, SFFS_SIZES
from perio_lib.experiments.regions import ALL, BEST, FEW, OFF_IRIS, ON_IRIS, GridStudy
from perio_lib.viz.curves import det, legend_below
from perio_lib.viz.eyes import chosen_points, dots, grid_on, heat_on
from perio_lib.viz.style import SKY, SPARE, YELLOW, Picture, figure

Studies = Mapping[str, GridStudy]


def grids(studies: Studies) -> Picture:
    """Figure 1."""
    picture, row = figure(1, len(studies), height=4.2)
    for axes, study in zip(row, studies.values(), strict=True):
        eye, grid = study.example, study.grid
        spacing = f"{grid.rows} x {grid.columns} points, {grid.pitch(eye):.0f} px apart"
        points, on_iris = grid_on(axes, eye, grid, f"{study.trial.data.name}: {spacing}"), grid.on_iris(eye)
        dots(axes, points[on_iris], 60, c=YELLOW, marker="X", label=ON_IRIS)
        dots(axes, points[~on_iris], 30, c=SKY, label=OFF_IRIS)
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=2)
    return picture


def point_maps(studies: Studies) -> Picture:
    """Figure 2: a heat map of each point's EER, and under it the same values on an eye."""
    picture, grid = figure(2, len(studies), height=3.3)
    for top, bottom, study in zip(*grid.reshape(2, -1), studies.values(), strict=True):
        eers = 100 * study.point_eers.reshape(study.grid.rows, -1)
        top.imshow(eers, cmap="viridis")
        for (row, column), eer in np.ndenumerate(eers):
            light = eer > (eers.min() + eers.max()) / 2
            top.text(column, row, f"{eer:.0f}", ha="center", va="center", color="black" if light else "white")
        top.set(title=f"{study.trial.data.name}: EER (%) of each point alone", xlabel="Column", ylabel="Row")
        for axis, count in zip((top.yaxis, top.xaxis), eers.shape, strict=True):
            axis.set_ticks(range(count), range(1, count + 1))
        heat = heat_on(bottom, study.example, study.grid, eers.ravel())
        picture.colorbar(heat, ax=[top, bottom], label="EER (%); darker is better", shrink=0.6)
    return picture


def sizes(studies: Studies, tables: Mapping[str, pd.DataFrame]) -> Picture:
    """Figure 3, from each study's `by_size`."""
    picture, row = figure(1, len(studies), height=4.6)
    for axes, (role, study) in zip(row, studies.items(), strict=True):
        table, found = tables[role], study.selections[0]
        for how, colour in zip(("SFFS", "best-n"), SPARE, strict=False):
            axes.plot(table[how], color=colour, label=f"{how}, chosen on the test scores")
            axes.plot(table[f"{how}, held out"], color=colour, linestyle=":", label=f"{how}, held-out people")
        axes.plot(table[ALL], color=SKY, label="all points as one vector")
        best = len(found.best.points)
        axes.plot(best, 100 * found.best.eer, "ko", markersize=5, label="best set", clip_on=False)
        cut = 1 - found.best.eer / found.whole_eer if found.whole_eer else 0
        title = f"{study.trial.data.name}: best with {best} points, EER cut by {cut:.0%}"
        title += f"\nPaper, {DATABASES[role]}: best with {SFFS_SIZES[role][1]} points, EER cut by over 25%"
        axes.set(title=title, xlabel="Number of grid points", ylabel="EER (%)", ylim=(0, None))
        axes.grid()
        legend_below(axes)
    return picture


def selections(studies: Studies) -> Picture:
    """Figure 4."""
    picture, grid = figure(len(studies), 5, height=2.9, width=12)
    for row, (role, study) in zip(grid.reshape(-1, 5), studies.items(), strict=True):
        found = study.selections[0]
        few, best, most = len(found.few.points), len(found.best.points), len(found.by_size)
        wanted = dict.fromkeys([few, best, 1, 3, 10, most // 2, 2, 5, 4])
        shown = sorted([size for size in wanted if 0 < size <= most][:5])
        for axes in row:
            axes.set_axis_off()
        for axes, size in zip(row, shown, strict=False):
            step = found.by_size[size - 1]
            lines = [study.trial.data.name, f"{size} point{'s' * (size > 1)}: EER {step.eer:.1%}"]
            if size == few and step.eer <= found.whole_eer:
                lines.insert(0, f"FIRST TO MATCH ALL (paper: {SFFS_SIZES[role][0]})")
            if size == best:
                lines.insert(0, f"BEST (paper: {SFFS_SIZES[role][1]})")
            chosen_points(axes, study.example, study.grid, step.points, "\n".join(lines))
    return picture


def det_panels(studies: Studies, curves: Mapping[str, Mapping[str, Curve]]) -> Picture:
    """Figure 5, from the curves of each study's `with_iris`."""
    picture, grid = figure(2, len(studies), height=5.3, width=11)
    for top, bottom, (role, study) in zip(*grid.reshape(2, -1), studies.items(), strict=True):
        name, found = study.trial.data.name, study.selections[0]
        few, best = len(found.few.points), len(found.best.points)
        title = f"{name}: SFFS with {few} (fewest) and {best} (best) points"
        title += "\nPaper, {}: {} and {} points".format(DATABASES[role], *SFFS_SIZES[role])
        split = bottom, (ALL, ON_IRIS, OFF_IRIS), f"{name}: points on and off the iris"
        for axes, parts, heading in ((top, (ALL, FEW, BEST), title), split):
            names = [*parts, "iris", *(f"iris + {part}" for part in parts)]
            det(axes, {system: curves[role][system] for system in names}, heading)
    return picture
