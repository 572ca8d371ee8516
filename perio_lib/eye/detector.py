"""The fusion paper's eye detector: a correlation filter whose peak is the iris centre.

The paper does not name its filter. This one is MOSSE (Bolme et al., 2010) over several channels.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from perio_lib.data.records import SIDES, Circle, Eye, Floats, Image
from perio_lib.data.render.sets import RENDERED, shot
from perio_lib.errors import PerioError

SHIPPED = Path(__file__).with_suffix(".npy")
RADIUS, REACH, FRAME = 6, 16, 64
"""In the filter's pixels: the iris radius, half the filter's width, and the width of a training frame."""
SIZES = np.geomspace(1 / 15, 1 / 3, 12)
"""The iris radii that are tried, as shares of the image's shorter side."""


def channels(image: Image, radius: float) -> Floats:
    """Local contrast and four edge maps (5, rows, columns), resized so that `radius` becomes `RADIUS`."""
    size = [max(2, round(n * RADIUS / radius)) for n in image.shape[::-1]]
    log = np.log(cv2.resize(image, size, interpolation=cv2.INTER_AREA) + np.float32(16))
    down, across = np.gradient(log)
    edges = np.abs([across, down, (across + down) * 0.7, (across - down) * 0.7])
    maps = np.array([m - cv2.GaussianBlur(m, (0, 0), RADIUS) for m in (log, *edges)])
    maps[0] /= 2
    return maps / np.sqrt(cv2.GaussianBlur((maps**2).sum(0), (0, 0), RADIUS) + 1e-3)


@dataclass(frozen=True, eq=False)
class Detector:
    """A filter (channels, rows, columns). `ridge` is the noise allowed for, over the mean power."""

    filter: Floats = field(repr=False)
    ridge: float = 0.3

    @staticmethod
    @cache
    def shipped() -> "Detector":
        """The detector that `fit_shipped` makes, from rendered eyes only."""
        return Detector(np.load(SHIPPED))

    def fit(self, eyes: Sequence[Eye]) -> "Detector":
        """A copy that answers, by least squares, with a peak on each iris, and with none at a wrong size."""
        if not eyes:
            raise PerioError("The eye detector needs at least one labelled eye to be fitted on.")
        offset = np.fft.fftfreq(FRAME, 1 / FRAME)
        peak = np.fft.rfft2(np.exp(-(offset**2 + offset[:, None] ** 2) / (2 * 1.5**2)))
        power, cross = np.zeros((*peak.shape, 5, 5), complex), np.zeros((*peak.shape, 5), complex)
        for eye, size in product(eyes, (1, 0.6, 1.6)):
            spectrum = np.moveaxis(np.fft.rfft2(_frame(eye, size * eye.iris.r)), 0, -1)
            power += spectrum.conj()[..., None] * spectrum[..., None, :]
            cross += spectrum.conj() * peak[..., None] * (size == 1)
        noise = self.ridge * np.einsum("yxcc->yxc", power).real.mean() + 1e-9
        solved = np.linalg.solve(power + noise * np.eye(5), cross[..., None])[..., 0]
        whole = np.fft.irfft2(np.moveaxis(solved.conj(), -1, 0))
        near = np.arange(-REACH, REACH + 1)
        return replace(self, filter=whole[:, near[:, None], near].astype(np.float32))

    def response(self, image: Image) -> Floats:
        """The correlation plane at the best iris size, as large as the image."""
        plane, _ = self._search(image)
        return np.asarray(cv2.resize(plane, image.shape[::-1], interpolation=cv2.INTER_CUBIC))

    def locate(self, image: Image) -> Circle:
        """The iris centre and a rough radius, in a grey picture of one eye."""
        plane, radius = self._search(image)
        fine = cv2.resize(plane, None, fx=4, fy=4, interpolation=cv2.INTER_CUBIC)
        y, x = (np.add(np.unravel_index(fine.argmax(), fine.shape), 0.5)) * image.shape / fine.shape - 0.5
        return Circle(float(x), float(y), radius)

    def _search(self, image: Image) -> tuple[np.ndarray, float]:
        radii, shrink = SIZES * max(min(image.shape), max(image.shape) / 4), 1
        while radii[0] / shrink >= 2 * RADIUS and min(image.shape) > 1:  # Halving is the quick way to shrink.
            half = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            image, shrink = np.asarray(half), 2 * shrink
        planes = []
        for radius in radii:
            pairs = zip(channels(image, radius / shrink), self.filter, strict=True)
            responses = [cv2.filter2D(c, -1, f, borderType=cv2.BORDER_CONSTANT) for c, f in pairs]
            planes.append(np.sum(responses, 0))
        best = np.argmax([plane.max() for plane in planes])
        return planes[best], float(radii[best])


def _frame(eye: Eye, radius: float) -> np.ndarray:
    """The channels around an iris, wrapped so that its centre is at (0, 0). They are 0 outside the image."""
    maps = channels(eye.image, radius)
    y, x = np.add((eye.iris.y, eye.iris.x), 0.5) * maps.shape[1:] / eye.image.shape - 0.5
    shift = np.array([[1, 0, FRAME / 2 - x], [0, 1, FRAME / 2 - y]])
    return np.fft.ifftshift([cv2.warpAffine(m, shift, (FRAME, FRAME)) for m in maps], axes=(1, 2))


def fit_shipped() -> Detector:
    """Fit on 240 rendered eyes of all four kinds, of people who are in no default set."""
    shots = product(RENDERED, range(15), SIDES, range(2))
    eyes = [shot(name, 7919, subject, side, 0, sample)[1] for name, subject, side, sample in shots]
    return Detector(np.empty(0, np.float32)).fit(eyes)
