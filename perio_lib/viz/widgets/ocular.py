"""Widgets for the fusion paper: notebooks 05 and 06."""

from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np

from perio_lib.evaluation.folds import thinned
from perio_lib.evaluation.fusion import shares, weighted_sum
from perio_lib.evaluation.metrics import curve_of
from perio_lib.experiments.examples import Trio, worst_pair
from perio_lib.experiments.ocular import NAMES, OcularStudy, loosened
from perio_lib.matchers.msift import MSift
from perio_lib.matchers.pdm import Pdm
from perio_lib.viz.curves import det, deviate, histogram
from perio_lib.viz.explorer import Command, Explorer, slider
from perio_lib.viz.eyes import beside, match_lines, patch_shifts, show
from perio_lib.viz.style import Picture, figure, photos


def constraint_explorer(eyes: Trio, start: MSift, command: Command) -> Explorer:
    """Which matches do the two constraints remove: the right ones or the wrong ones?"""
    reference, *probes = (start.encode([eye]) for eye in eyes)
    image, *images = (start.preprocess(eye) for eye in eyes)

    def draw(**limits: float) -> Picture:
        picture, row = photos(2, height=2.6, width=11)
        for axes, kind, probe, shown in zip(row, ("Same eye", "Different eyes"), probes, images, strict=True):
            matched = replace(start, **limits).matches(probe, reference)
            match_lines(axes, (shown, image), matched, f"{kind}: {len(matched[0])} matches")
        return picture

    controls = {
        "proximity": slider("Proximity, heights", start.proximity, 0.05, 2, 0.05),
        "angle": slider("Angle, degrees", start.angle, 5, 180, 5.0),
        "ratio": slider("Distance ratio", start.ratio, 0.5, 1, 0.01),
    }
    return Explorer(draw, controls, command)


def prior_explorer(eyes: Trio, looseness: float, rounds: int, command: Command) -> Explorer:
    """What makes the patches move together, and does that help a stranger as much as the owner?"""
    reference, *probes = (Pdm().encode([eye]) for eye in eyes)
    crops = [Pdm().crop(eye)[0] for eye in eyes[1:]]

    def draw(looseness: float, rounds: int) -> Picture:
        picture, row = photos(2, height=4.2, width=8.4)
        for axes, kind, probe, crop in zip(row, ("Same eye", "Different eye"), probes, crops, strict=True):
            found = loosened(Pdm(rounds=rounds), looseness).deformation(probe, reference)
            patch_shifts(axes, crop, found, f"{kind}: score {found.scores.sum():.1f}")
        return picture

    controls = {
        "rounds": slider("Rounds of messages", rounds, 0, 8),
        "looseness": slider("Looseness", looseness, 0.25, 6, 0.25),
    }
    return Explorer(draw, controls, command)


def weight_explorer(study: OcularStudy, weights: tuple[float, ...], command: Command) -> Explorer:
    """Which weights and threshold would you choose, and whom would they wrong?"""
    trial = study.trial
    kept = thinned(np.arange(len(trial.pairs)), trial.pairs.mated)
    pairs, scores = trial.pairs[kept], study.normalised[:, kept]

    @lru_cache(maxsize=256)
    def thumbnail(row: int) -> np.ndarray:
        return cv2.resize(trial.eyes.eye(row).image, (200, 160), interpolation=cv2.INTER_AREA)

    def draw(pdm_weight: float, goh_weight: float, msift_weight: float, threshold: float) -> Picture:
        fused = weighted_sum(scores, shares(pdm_weight, goh_weight, msift_weight))
        curve, accepted = curve_of(fused, pairs.mated), fused >= threshold
        fmr, fnmr = accepted[~pairs.mated].mean(), 1 - accepted[pairs.mated].mean()
        layout: dict = {"height_ratios": [3, 2], "left": 0.06, "bottom": 0.01, "hspace": 0.42}
        picture, (spread, trade, *wrong) = figure(2, 2, height=2.7, **layout)
        histogram(spread, fused, pairs.mated, f"FMR {fmr:.2%}, FNMR {fnmr:.2%}", np.linspace(0, 1, 81))
        spread.axvline(threshold, color="black")
        det(trade, {"fusion-paper": curve}, f"EER {curve.eer:.2%}", legend=False)
        trade.plot(*np.clip(deviate(np.array([fmr, fnmr])), *trade.get_xlim()), "ko", clip_on=False)
        for axes, mated in zip(wrong, (True, False), strict=True):
            kind = "false non-matches" if mated else "false matches"
            count = int(((pairs.mated == mated) & (accepted != mated)).sum())
            axes.set_axis_off()
            axes.set_title(f"No {kind}" if not count else f"{count:,} {kind}, all failed comparisons")
            for k in worst_pair(fused, pairs, mated):
                if accepted[k] != mated:
                    pair = beside(thumbnail(pairs.reference[k]), thumbnail(pairs.probe[k]))
                    show(axes, pair, f"The worst of {count:,} {kind}")
        return picture

    controls = {
        f"{name}_weight": slider(f"{label}'s weight", weight, 0, 1, 0.05)
        for name, label, weight in zip(("pdm", "goh", "msift"), NAMES, weights, strict=True)
    }
    start = np.nan_to_num(curve_of(weighted_sum(scores, shares(*weights)), pairs.mated).eer_threshold)
    controls["threshold"] = slider("Threshold", float(start), 0, 1, 0.005)
    return Explorer(draw, controls, lambda threshold, **chosen: command(**chosen))
