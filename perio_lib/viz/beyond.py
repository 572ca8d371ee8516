"""The figures of notebook 07."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np
import pandas as pd

from perio_lib.evaluation.metrics import Curve
from perio_lib.experiments.examples import Trio
from perio_lib.eye.align import WINDOW
from perio_lib.matchers.keypoints import Keypoints
from perio_lib.viz.curves import det, legend_below
from perio_lib.viz.eyes import dots, lines, show
from perio_lib.viz.style import BLUE, ORANGE, SPARE, Picture, colours, figure


def checked_matches(matcher: Keypoints, eyes: Trio, label: str) -> Picture:
    """For a mate and a stranger: a line from each spot to where its match lies, with the irises lined up."""
    picture, row = figure(1, 2, height=4.5, width=11)
    for axes, kind, eye in zip(row, ("Same eye", "Different eye"), eyes[1:], strict=True):
        at, to, kept = matcher.matches(eye, eyes.reference)
        to = (to - eyes.reference.iris[:2]) * eye.unit / eyes.reference.unit + eye.iris[:2]
        show(axes, eye.image, f"{kind}: {kept.sum()} of {len(kept)} matches move as their neighbours do")
        for which, colour, name in ((~kept, ORANGE, "rejected"), (kept, BLUE, "kept")):
            lines(axes, np.stack([at, to], 1)[which], colour, 0.8)
            dots(axes, at[which], 7, c=colour, linewidths=0, label=name)
        x, y = np.clip(eye.iris[:2] + np.outer([-1, 1], WINDOW) * eye.unit / 2, 0, eye.image.shape[::-1]).T
        axes.set(xlim=x, ylim=y[::-1])
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=2, markerscale=2)
    picture.suptitle(label)
    return picture


def det_and_cmc(curves: Mapping[str, Curve], cmc: pd.DataFrame) -> Picture:
    picture, (left, right) = figure(1, 2, height=5.3, width=11)
    det(left, curves, "Verification")
    for name, colour in zip(cmc, colours(list(cmc)), strict=True):
        right.plot(100 * cmc[name], color=colour, label=f"{name}: rank-1 {cmc[name][1]:.1%}")
    right.set(xlabel="Rank", ylabel="Probes found within that rank (%)", xticks=[1, 5, 10, 15, 20])
    right.set_title("Identification" + " needs another protocol" * cmc.empty)
    right.grid()
    if not cmc.empty:
        legend_below(right)
    return picture


def bootstraps(eers: Mapping[str, np.ndarray], title: str) -> Picture:
    picture, (axes,) = figure(height=3, width=7)
    known = {name: 100 * values[~np.isnan(values)] for name, values in eers.items()}
    edges = np.histogram_bin_edges(np.concatenate(list(known.values())), 40)
    for (name, values), colour in zip(known.items(), (SPARE[7], SPARE[2]), strict=True):
        axes.hist(values, edges.tolist(), alpha=0.65, color=colour, label=name)
    axes.set(title=title, xlabel="EER (%)", ylabel="Number of draws")
    axes.legend()
    return picture


def against_quality(errors: pd.DataFrame) -> Picture:
    """A panel for each fault, from `robustness.against_quality`."""
    picture, grid = figure(2, 3, height=2.9)
    names = list(errors["matcher"].unique())
    for axes, (fault, own) in zip(grid, errors.groupby("fault", sort=False), strict=False):
        for name, colour, marker in zip(names, colours(names), cycle("osD^vP*"), strict=False):
            rows = own[own["matcher"] == name]
            axes.plot(rows["level"], 100 * rows["eer"], color=colour, marker=marker, markersize=4, label=name)
        axes.set(xlabel=fault, ylabel="EER (%)", ylim=(0, max(55, 105 * errors["eer"].max())))
        axes.grid()
    grid[-1].set_axis_off()
    grid[-1].legend(*grid[0].get_legend_handles_labels(), loc="center", fontsize=9)
    return picture
