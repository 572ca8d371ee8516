"""Pictures of eyes, and of what each matcher sees in them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.colors import ListedColormap

from perio_lib.data.records import Circle, Eye, Flags, Floats, Image
from perio_lib.matchers.gabor import Gabor, filter_bank
from perio_lib.matchers.pdm import Deformation
from perio_lib.viz.style import GREEN, ORANGE, RED, SKY, YELLOW, Picture, figure


def show(axes: Axes, image: np.ndarray, title: str = "", **look: Any) -> None:
    """An image with no axes. 8-bit images keep their own brightness, and others are stretched."""
    rows, columns = image.shape[:2]
    if image.dtype == np.uint8:
        look = {"vmin": 0, "vmax": 255} | look
        if columns > 900:  # Matplotlib is slow to shrink a large photograph.
            image = cv2.resize(image, (900, max(900 * rows // columns, 1)), interpolation=cv2.INTER_AREA)
    axes.imshow(image, extent=(-0.5, columns - 0.5, rows - 0.5, -0.5), interpolation_stage="data", **look)
    axes.set_title(title)
    axes.set_axis_off()
    axes.set_autoscale_on(False)


def dots(axes: Axes, points: np.ndarray, size: float | np.ndarray, **look: Any) -> PathCollection:
    """Mark (n, 2) points on an image. A dark rim makes them show on any background."""
    rim: dict[str, Any] = {"edgecolors": "black", "linewidths": 0.5}
    return axes.scatter(points[:, 0], points[:, 1], size, **rim | look)


def lines(axes: Axes, paths: Iterable[np.ndarray], colour: Any, width: float, **look: Any) -> None:
    """Draw paths of (n, 2) points on an image."""
    axes.add_collection(LineCollection(list(paths), colors=colour, linewidths=width, **look), autolim=False)


def panels(images: Mapping[str, np.ndarray | Eye], columns: int = 0, width: float = 10) -> Picture:
    """Titled images in a grid. An `Eye` is drawn with its circles."""
    columns = columns or len(images)
    shapes = [(item.image if isinstance(item, Eye) else item).shape for item in images.values()]
    height = width / columns * max(rows / across for rows, across, *_ in shapes) + 0.3
    picture, grid = figure(-(-len(images) // columns), columns, min(height, 4.5), width)
    for axes in grid:
        axes.set_axis_off()
    for axes, (title, item) in zip(grid, images.items(), strict=False):
        outlined(axes, item, title) if isinstance(item, Eye) else show(axes, item, title)
    return picture


def _arc(circle: Circle, iris: Circle | None = None, upper: bool = False) -> np.ndarray:
    """Points on a circle; for a lid, only those on its own side within 1.4 radii of the iris."""
    if iris is None:
        turn = np.linspace(0, 2 * np.pi, 90)
        return np.stack([circle.x + circle.r * np.cos(turn), circle.y + circle.r * np.sin(turn)], axis=1)
    x = np.clip(iris.x + iris.r * np.linspace(-1.4, 1.4, 40), circle.x - circle.r, circle.x + circle.r)
    rise = np.sqrt(np.maximum(circle.r**2 - (x - circle.x) ** 2, 0))
    return np.stack([x, circle.y - rise if upper else circle.y + rise], axis=1)


def outlines(eye: Eye) -> list[tuple[np.ndarray, str]]:
    """The pupil, the iris and the lids, as (points, colour)."""
    lids = [_arc(lid, eye.iris, lid is eye.upper_lid) for lid in (eye.upper_lid, eye.lower_lid) if lid]
    return [(_arc(eye.pupil), YELLOW), (_arc(eye.iris), SKY), *((lid, ORANGE) for lid in lids)]


def outlined(axes: Axes, eye: Eye, title: str = "") -> None:
    """An eye with its circles."""
    show(axes, eye.image, title)
    paths, colours = zip(*outlines(eye), strict=True)
    lines(axes, paths, colours, 1.1)


def pairs_of_eyes(pairs: Mapping[str, tuple[Eye, Eye]]) -> Picture:
    """Each pair side by side, under its title."""
    images = {title: beside(first.image, second.image) for title, (first, second) in pairs.items()}
    return panels(images or {"No pair was scored": np.zeros((1, 9))})


def beside(first: Image, second: Image) -> Image:
    """Two images at the height of the first, with a white gap of 8 pixels."""
    size = (max(round(second.shape[1] * len(first) / len(second)), 1), len(first))
    return np.hstack([first, np.full_like(first[:, :8], 255), cv2.resize(second, size)])


def grid_on(axes: Axes, eye: Eye, grid: Gabor, title: str = "") -> np.ndarray:
    """An eye, with room for the whole grid. Returns the points, for the caller to mark."""
    show(axes, eye.image, title)
    points, (rows, columns) = grid.points(eye), eye.image.shape
    low, high = points.min(axis=0) - grid.pitch(eye) / 2, points.max(axis=0) + grid.pitch(eye) / 2
    axes.set(xlim=(min(low[0], 0), max(high[0], columns)), ylim=(max(high[1], rows), min(low[1], 0)))
    return points


def rings(axes: Axes, points: np.ndarray, size: float | np.ndarray, colour: str, width: float) -> None:
    """Ring (n, 2) points on an image."""
    dots(axes, points, size, facecolors="none", edgecolors=colour, linewidths=width)


def chosen_points(axes: Axes, eye: Eye, grid: Gabor, chosen: Sequence[int], title: str = "") -> np.ndarray:
    """The grid on an eye, with some points picked out."""
    points = grid_on(axes, eye, grid, title)
    dots(axes, points, 7, c="white")
    dots(axes, points[list(chosen)], 42, c=YELLOW)
    return points


def heat_on(axes: Axes, eye: Eye, grid: Gabor, values: np.ndarray, title: str = "", **look: Any) -> Any:
    """A coloured dot for each grid point's value. Returns the dots, for a colour bar."""
    points = grid_on(axes, eye, grid, title)
    return dots(axes, points, 75, c=values, cmap="viridis", edgecolors="white", **look)


def code_image(bits: Flags, mask: Flags) -> np.ndarray:
    """An iris code in RGB. A sample's two bits lie one above the other, and masked ones are blue."""
    levels = np.where(mask, bits, 2).transpose(0, 2, 1).reshape(-1, bits.shape[1])
    return ListedColormap(["black", "white", SKY])(levels, bytes=True)[..., :3]


def orientations(axes: Axes, crop: Floats, histograms: Floats, title: str = "") -> None:
    """GOH's view: at some of its points, a stroke along the edges of each bin, as long as the bin is full."""
    show(axes, crop, title, alpha=0.35)
    y, x, turn = np.mgrid[1 : len(histograms) : 3, 1 : histograms.shape[1] : 3, :8]
    reach = 22 * np.clip(histograms[y, x, turn], 0, 0.4) * np.exp(1j * (turn * np.pi / 8 + np.pi / 2))
    ends = (5 * (x + 1j * y) + 2 + 2j).reshape(-1, 1) + reach.reshape(-1, 1) * [-1, 1]
    strokes = np.stack([ends.real, ends.imag], axis=2)[np.abs(reach).ravel() > 1.5]
    lines(axes, strokes, "#7a4a00", 0.6, rasterized=True)


def match_lines(axes: Axes, images: Sequence[Image], matched: Any, title: str, colour: str = GREEN) -> None:
    """Two images side by side, and a line for each match. `matched` has the (n, 2) points in each image."""
    first, second = images
    show(axes, beside(first, second), title)
    ends = np.stack([matched[0], matched[1] * len(first) / len(second) + [first.shape[1] + 8, 0]], axis=1)
    lines(axes, ends, colour, 0.7)
    dots(axes, ends.reshape(-1, 2), 5, c=YELLOW, linewidths=0)


def patch_shifts(axes: Axes, crop: Floats, found: Deformation, title: str = "") -> None:
    """A box where each of the reference's patches was found in a probe, and a line from its home."""
    show(axes, crop, title, vmin=-4, vmax=4)
    homes = found.centres.reshape(-1, 2)
    places, half = homes + found.shifts.reshape(-1, 2), (homes[1, 0] - homes[0, 0]) / 2 - 0.7
    square = half * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1], [-1, -1]])
    lines(axes, places[:, None] + square, RED, 0.9)
    lines(axes, np.stack([homes, places], axis=1), YELLOW, 1.5)
    dots(axes, places, 9, c=YELLOW, zorder=3)


def filter_mosaic(grid: Gabor) -> np.ndarray:
    """The real part of all 30 filters: a row for each wavelength, a column for each orientation."""
    bank = filter_bank(*grid.wavelengths).real
    trim = bank.shape[-1] // 5
    bank = bank[..., trim:-trim, trim:-trim] / np.abs(bank).max(axis=(2, 3), keepdims=True)
    return np.vstack([np.hstack(band) for band in bank])


def tiled(planes: np.ndarray) -> np.ndarray:
    """A (rows, columns, y, x) grid of small planes as one image, with gaps between them."""
    spaced = np.pad(planes.astype(float), [(0, 0), (0, 0), (0, 1), (0, 1)], constant_values=np.nan)
    return np.vstack([np.hstack(row) for row in spaced])
