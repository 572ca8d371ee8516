"""Cutting a window of fixed size around the iris."""

from dataclasses import replace

import cv2
import numpy as np

from perio_lib.data.records import Eye, Flags, Floats, Image

WINDOW = (9, 7)
"""Width and height of the region around an eye, in iris radii."""

FACE_WIDTH = 20
"""An image wider than this many iris radii shows more of a face than one eye."""


def window(
    eye: Eye, width: float, height: float, shape: tuple[int, int], border: int = cv2.BORDER_REPLICATE
) -> tuple[Image, Flags]:
    """Resample `width` by `height` pixels around the iris centre to `shape` (rows, columns).

    Also returns which pixels came from inside the image. By default, the others repeat its edge.
    """
    step_x, step_y = width / shape[1], height / shape[0]
    image: np.ndarray = eye.image
    if step_x > 1.2:  # Shrinking: remove the detail that would alias.
        image = cv2.GaussianBlur(image, (0, 0), 0.5 * np.sqrt(step_x**2 - 1))
    x = eye.iris.x + (np.arange(shape[1]) - (shape[1] - 1) / 2) * step_x
    y = eye.iris.y + (np.arange(shape[0]) - (shape[0] - 1) / 2) * step_y
    to_source = np.array([[step_x, 0, x[0]], [0, step_y, y[0]]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    cut: np.ndarray = cv2.warpAffine(image, to_source, shape[::-1], flags=flags, borderMode=border)
    rows, columns = image.shape
    return cut, np.outer((y >= -0.5) & (y <= rows - 0.5), (x >= -0.5) & (x <= columns - 0.5))


def cut_from_face(eye: Eye) -> Eye:
    """If the image is a face, crop it to `WINDOW` around this eye. A picture of one eye is left as it is."""
    if eye.image.shape[1] <= FACE_WIDTH * eye.unit:
        return eye
    half = np.array(WINDOW) * eye.unit / 2
    left, top = np.maximum(np.round(eye.iris[:2] - half), 0).astype(int)
    right, bottom = np.round(eye.iris[:2] + half).astype(int)
    mask = None if eye.mask is None else eye.mask[top:bottom, left:right]
    return replace(eye.moved(-left, -top), image=eye.image[top:bottom, left:right].copy(), mask=mask)


def pictured(image: Image) -> Flags:
    """Which pixels show something: all but the black padding that reaches the image's edge, and its rim."""
    black = (image <= 2).astype(np.uint8)  # JPEG leaves padding nearly black.
    if not (black[[0, -1]].any() or black[:, [0, -1]].any()):
        return np.ones(image.shape, bool)
    brush = np.ones((2 * max(len(image) // 240, 1) + 1,) * 2, np.uint8)
    framed = np.pad(cv2.erode(black, brush), 1, constant_values=1)
    cv2.floodFill(framed, None, (0, 0), (2,))
    return cv2.dilate((framed[1:-1, 1:-1] == 2).astype(np.uint8), brush, iterations=3) == 0


def surroundings(eye: Eye, shape: tuple[int, int]) -> tuple[Image, Flags]:
    """The `WINDOW` around the iris, resampled to `shape`, and which of its pixels are `pictured`."""
    width, height = WINDOW[0] * eye.unit, WINDOW[1] * eye.unit
    grey, seen = window(eye, width, height, shape)
    if not (shown := pictured(eye.image)).all():
        seen &= window(replace(eye, image=shown * np.uint8(255)), width, height, shape)[0] > 240
    return grey, seen


def evenly_lit(eye: Eye, shape: tuple[int, int], reach: float) -> tuple[Floats, Flags]:
    """The `surroundings`, with the lighting taken out.

    Each pixel loses the mean of a square around it, `reach` iris radii wide, and is divided by that square's
    contrast. Pixels that are not `pictured` are 0, and enter no mean.
    """
    grey, seen = surroundings(eye, shape)
    box = (int(reach / WINDOW[0] * shape[1]) | 1, int(reach / WINDOW[1] * shape[0]) | 1)
    weight = seen.astype(np.float32)
    share = cv2.blur(weight, box) + np.float32(1e-6)
    mean = cv2.blur(grey * weight, box) / share
    detail = (grey - mean) * weight
    contrast = cv2.blur(np.abs(detail), box) / share
    return detail / (contrast + 0.02 * mean + 0.5), seen  # The floor keeps noise on flat skin small.
