"""The fusion paper's iris segmentation: Chan-Vese contours, started from the eye detector.

The paper gives no detail, so the two stages here are this project's choice. Each clips the grey levels so
that only one boundary is left for the two-phase contour to find. No lids are found.
"""

import cv2
import numpy as np

from perio_lib.data.records import Circle, Eye, Image
from perio_lib.eye.detector import Detector

SIDE, RADIUS = 49, 16
"""The working region's width, and the detected iris radius in it, in pixels."""


def contours(image: Image, start: Circle) -> tuple[np.ndarray, np.ndarray]:
    """The pupil's and the iris's contour, grown from the circle `start`: each (points, 2) of x, y."""
    wide = max(1, round(start.r / RADIUS * SIDE))
    cut = cv2.getRectSubPix(image, (wide, wide), start[:2])
    region = cv2.resize(cut, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    region = cv2.morphologyEx(region, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))  # Removes highlights.
    y, x = (np.indices(region.shape) - SIDE // 2) / RADIUS
    out, level = np.hypot(x, y), np.abs(y - 0.15) < 0.35
    dark = np.percentile(region[out < 0.4], 10)
    grey = np.median(region[level & (out > 0.6) & (out < 0.85)])
    white = np.median(region[level & (out > 1.15)])
    lashless = np.where((out < 0.85) & (y > -0.6), region, 255)
    pupil = _grow(np.clip(lashless, dark, 0.25 * dark + 0.75 * grey), 0.4 - out)
    iris = _grow(np.clip(region, grey, white), 1 - out)
    return (pupil - SIDE // 2) * (wide / SIDE) + start[:2], (iris - SIDE // 2) * (wide / SIDE) + start[:2]


def _grow(region: np.ndarray, inside: np.ndarray) -> np.ndarray:
    from skimage.measure import find_contours
    from skimage.segmentation import chan_vese

    if np.ptp(region) < 2:  # With no contrast, the contour would stay where it began and look like a fit.
        return np.empty((0, 2))
    settings = {"mu": 0.1, "dt": 5, "max_num_iter": 15, "extended_output": True}
    _, level, _ = chan_vese(region.astype(np.float32), init_level_set=2 * inside, **settings)
    return max(find_contours(level, 0), key=len, default=np.empty((0, 2)))[:, ::-1]


def fit_circle(points: np.ndarray, guess: Circle) -> tuple[Circle, float]:
    """The circle near `guess` that most points (n, 2) lie on, and the share of them that do."""
    circle, miss = np.array(guess, float), np.ones(1)
    for tolerance in np.geomspace(0.5, 0.06, 8) * guess.r if len(points) >= 6 else ():
        offset = points - circle[:2]
        distance = np.hypot(*offset.T) + 1e-9
        miss = (distance - circle[2]) / tolerance
        slope = np.c_[offset / distance[:, None], np.ones(len(points))]
        weighted = slope.T / (1 + miss**2) ** 2
        circle += np.linalg.solve(weighted @ slope + np.eye(3), weighted @ miss * tolerance + guess - circle)
    return Circle(*circle.tolist()), float(np.mean(np.abs(miss) < 1))


def chan_vese_eye(image: Image, detector: Detector | None = None) -> Eye:
    """The pupil and the iris in a grey picture of one eye. A poor fit has low confidence."""
    start = (detector or Detector.shipped()).locate(image)
    inner, outer = contours(image, start)
    pupil, pupil_fit = fit_circle(inner, start._replace(r=0.4 * start.r))
    beside = np.abs(outer[:, 1] - start.y - 0.25 * start.r) < 0.55 * start.r  # Lids hide the top and bottom.
    iris, iris_fit = fit_circle(outer[beside], start)
    if not (0.6 < iris.r / start.r < 1.5 and np.hypot(iris.x - start.x, iris.y - start.y) < 0.5 * start.r):
        iris, iris_fit = start, 0
    if not (pupil.r > 0.1 * iris.r and np.hypot(pupil.x - iris.x, pupil.y - iris.y) + pupil.r < 0.9 * iris.r):
        pupil, pupil_fit = iris._replace(r=0.4 * iris.r), 0
    return Eye(image, pupil, iris, confidence=float(np.sqrt(pupil_fit * iris_fit)))
