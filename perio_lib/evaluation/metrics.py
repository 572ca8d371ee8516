"""Error rates, under their ISO/IEC 19795 names.

Higher scores mean more alike, and a pair is accepted when its score is at or above the threshold.
NaN is a failed comparison: it stays in the count, and is rejected at every threshold.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from perio_lib.data.records import Flags
from perio_lib.evaluation.protocols import Pairs


@dataclass(frozen=True, eq=False)
class Curve:
    """The false match rate (FMR) and false non-match rate (FNMR) as the threshold rises."""

    thresholds: np.ndarray
    fmr: np.ndarray
    fnmr: np.ndarray
    non_mated: int

    @property
    def eer(self) -> float:
        """The equal error rate."""
        return float(crossing(self.fmr, self.fnmr))

    @property
    def eer_threshold(self) -> float:
        """The usable threshold at which the two rates are closest."""
        gap = np.abs(self.fmr - self.fnmr)[1:-1]
        return float(self.thresholds[1 + gap.argmin()]) if len(gap) else np.nan

    def at_fmr(self, target: float) -> tuple[float, float]:
        """The FNMR at an FMR of at most `target`, and its threshold. NaN if pairs are too few to tell.

        Where k false matches are allowed, the threshold rises to the k-th highest non-mated score, as in
        bob.measure. A lower one would pass the target on these pairs, but on average miss it on new ones.
        """
        allowed, matches = int(self.non_mated * target + 1e-9), np.rint(self.fmr * self.non_mated)
        if not allowed:
            return np.nan, np.nan
        point = max((matches > allowed).sum(), (matches >= allowed).sum() - 1)
        return float(self.fnmr[point]), float(self.thresholds[point])

    def thinned(self) -> "Curve":
        """Without the points that lie too close together for any plot to show."""
        cells = [np.round(100 * ndtri(np.clip(rate, 1e-9, 1 - 1e-9))) for rate in (self.fmr, self.fnmr)]
        keep = np.diff(cells, prepend=np.inf).any(axis=0)
        return Curve(self.thresholds[keep], self.fmr[keep], self.fnmr[keep], self.non_mated)


def corners(scores: np.ndarray) -> np.ndarray:
    """Thresholds at and just above each distinct score, and at both ends."""
    values = np.unique(scores[~np.isnan(scores)])
    both = np.stack([values, np.nextafter(values, np.inf)], axis=1).ravel()
    return np.concatenate([[-np.inf], both, [np.inf]], dtype=values.dtype)


def accepted(scores: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """How many scores are at or above each threshold."""
    ordered = np.sort(scores)  # NaN sorts last.
    return np.searchsorted(ordered, np.array(np.nan, ordered.dtype)) - np.searchsorted(ordered, thresholds)


def curve(mated: np.ndarray, non_mated: np.ndarray) -> Curve:
    """The whole trade-off. FNMR changes only at mated scores, so these give every corner of it."""
    kind = np.result_type(np.asarray(mated), np.asarray(non_mated), np.float32)
    mated, non_mated = np.asarray(mated, kind), np.asarray(non_mated, kind)
    thresholds = corners(mated)
    fnmr = (len(mated) - accepted(mated, thresholds)) / len(mated)
    return Curve(thresholds, accepted(non_mated, thresholds) / len(non_mated), fnmr, len(non_mated))


def curve_of(scores: np.ndarray, mated: Flags) -> Curve:
    """`curve`, for scores in one array."""
    return curve(scores[mated], scores[~mated])


def crossing(fmr: np.ndarray, fnmr: np.ndarray) -> np.ndarray:
    """Where the rates cross along the last axis, on the line between the operating points on either side.

    With so many failures that FNMR starts above FMR, it is that first FNMR.
    """
    gap = fmr - fnmr
    after = np.argmax(gap <= 0, axis=-1, keepdims=True)
    ends = np.concatenate([np.maximum(after - 1, 0), after], axis=-1)
    (gap_0, gap_1), (rate_0, rate_1) = (np.take_along_axis(a, ends, -1).T for a in (gap, fnmr))
    return rate_0 + (rate_1 - rate_0) * gap_0 / np.where(gap_0 > gap_1, gap_0 - gap_1, 1)


def d_prime(mated: np.ndarray, non_mated: np.ndarray) -> float:
    """The gap between the two means, in pooled standard deviations. Failures have no score to count."""
    a, b = (scores[~np.isnan(scores)] for scores in (mated, non_mated))
    spread = np.sqrt((a.var() + b.var()) / 2) if len(a) and len(b) else 0
    return float((a.mean() - b.mean()) / spread) if spread else np.nan


def is_reversed(scores: np.ndarray, mated: Flags) -> bool:
    """Whether a mated score beats another clearly less than half the time, as a distance's does."""
    kinds = (scores[which & ~np.isnan(scores)] for which in (mated, ~mated))
    same, other = (np.sort(kind[:: 1 + len(kind) // 100_000]) for kind in kinds)
    if not len(same) or not len(other):
        return False
    wins = (other.searchsorted(same) + other.searchsorted(same, "right")).mean() / (2 * len(other))
    return bool(wins < 0.5 - min(0.1, 3 * np.sqrt((1 / len(same) + 1 / len(other)) / 12)))


def ranks(scores: np.ndarray, pairs: Pairs) -> tuple[np.ndarray, np.ndarray]:
    """Closed-set identification against each eye's first image: the probes, and their own eye's rank.

    A tie counts against the probe, and a failure has an infinite rank.
    """
    forward = np.flatnonzero(pairs.enrolled[pairs.reference] & ~pairs.enrolled[pairs.probe])
    backward = np.flatnonzero(pairs.enrolled[pairs.probe] & ~pairs.enrolled[pairs.reference])
    probe = np.concatenate([pairs.probe[forward], pairs.reference[backward]]).astype(np.int64)
    gallery = np.concatenate([pairs.reference[forward], pairs.probe[backward]])
    images = len(pairs.enrolled)
    _, once = np.unique(probe * images + gallery, return_index=True)  # A protocol may hold both orders.
    probe, which = probe[once], np.concatenate([forward, backward])[once]
    score, mated = scores[which], pairs.mated[which]
    own = np.full(images, np.nan)
    own[probe[mated]] = score[mated]
    rank = 1 + np.bincount(probe[~mated], score[~mated] >= own[probe[~mated]], images)
    searched = (np.bincount(probe[mated], minlength=images) == 1) & (np.bincount(probe, minlength=images) > 1)
    return np.flatnonzero(searched), np.where(np.isnan(own), np.inf, rank)[searched]


def cmc(rank: np.ndarray) -> np.ndarray:
    """The cumulative match characteristic: the share of probes found within ranks 1 to 20."""
    return (rank <= np.arange(1, 21)[:, None]).mean(axis=1)
