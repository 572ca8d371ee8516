"""Widgets for looking at images and correcting them: notebooks 00, 01, 07 and 08."""

import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import ipywidgets as w
import numpy as np
from numpy.random import default_rng

from perio_lib.data.manifest import read_manifest, save_circles
from perio_lib.data.records import Eye
from perio_lib.data.render.capture import PORTRAIT, Capture
from perio_lib.data.render.draw import photograph
from perio_lib.errors import PerioError
from perio_lib.evaluation.located import Located, eyes_in, locate, require_possible
from perio_lib.experiments.examples import Trio, pair_scores, score_pair
from perio_lib.experiments.robustness import LEVELS, RESOLUTION, degrade
from perio_lib.matchers.base import Matcher
from perio_lib.matchers.msift import MSift
from perio_lib.viz.comparison import why
from perio_lib.viz.explorer import Explorer, choice, slider
from perio_lib.viz.eyes import match_lines, outlined, show
from perio_lib.viz.style import Picture, colours, figure, photos

SMALL = replace(PORTRAIT, width=400, height=300, radius=50)


def guess_who() -> Explorer:
    """What keeps two pictures of one eye alike, when those of two people are not?"""
    msift, (first, eye) = MSift(), photograph(0, camera=SMALL)
    enrolled, to_image = msift.encode([eye]), len(first) / len(msift.preprocess(eye))

    def draw(person: int, gaze_x: float, blur: float) -> Picture:
        capture = Capture(gaze_x=gaze_x, blur=blur, roll=4, light=0.9, session=1)
        second, probe = photograph(person, "left", capture, SMALL, seed=1)
        matched = to_image * np.array(msift.matches(enrolled, probe))
        title = f"Rendered people 0 and {person}: {matched.shape[1]} spots match"
        title += ", of which 40 are drawn" if matched.shape[1] > 40 else ""
        picture, (axes,) = photos(1, height=3.9)
        match_lines(axes, (first, second), default_rng(0).permutation(matched, axis=1)[:, :40], title)
        return picture

    person, gaze = slider("Person on the right", 0, 0, 9), slider("Gaze", 0.2, -0.8, 0.8, 0.1)
    return Explorer(draw, {"person": person, "gaze_x": gaze, "blur": slider("Blur", 0.01, 0, 0.15, 0.01)})


def browser(sets: Mapping[str, Located]) -> Explorer:
    """Who is in each set, and are the circles right?"""

    def draw(name: str, person: int, image: int) -> Picture:
        eyes = sets[name]
        table = eyes.data.table[eyes.readable]
        people = table["subject"].unique()
        own = table[table["subject"] == people[(person - 1) % len(people)]]
        picture, row = photos(2, height=3.9)
        for axes, index in zip(row, (own.index[0], own.index[(image - 1) % len(own)]), strict=True):
            outlined(axes, eyes.eye(index), "Person {subject}, {side} eye\n{path}".format(**eyes.rows[index]))
        return picture

    def fit_sliders(_: object = None) -> None:
        images = sets[name.value].data.table.groupby("subject").size()
        person.max, image.max = len(images), max(int(images.max()), 2)

    name, person = choice("Set", list(sets)), slider("Person", 1, 1, 2)
    image = slider("Image on the right", 2, 1, 2)
    fit_sliders()
    name.observe(fit_sliders, "value")
    return Explorer(draw, {"name": name, "person": person, "image": image})


def studio() -> Explorer:
    """How much can one eye's picture change while the person stays the same?"""

    def draw(person: int, **capture: float) -> Picture:
        picture, (left, right) = photos(2, height=3.9)
        colour, eye = photograph(person, "left", Capture(**capture), SMALL)  # type: ignore[arg-type]
        show(left, colour, f"Rendered person {person}")
        outlined(right, eye, "What a matcher gets: grey levels and circles")
        return picture

    controls = {
        "person": slider("Person", 0, 0, 20),
        "gaze_x": slider("Gaze", 0, -0.9, 0.9, 0.1),
        "light": slider("Light", 1, 0.3, 1.5, 0.1),
        "blur": slider("Blur", 0, 0, 0.15, 0.01),
        "opening": slider("Lids open", 1, 0.1, 1.3, 0.1),
        "dilation": slider("Pupil", 0.4, 0.15, 0.75, 0.05),
    }
    return Explorer(draw, controls)


def degrader(eyes: Trio, matchers: Mapping[str, Matcher]) -> Explorer:
    """Which matcher is the first to mistake a spoilt picture of the right eye for a stranger's?"""
    enrolled = {name: matcher.encode([eyes.reference]) for name, matcher in matchers.items()}
    clean, floor = (score_pair(matchers, eye, enrolled) for eye in (eyes.mate, eyes.stranger))

    def draw(fault: str, strength: float) -> Picture:
        level = max(strength * LEVELS[fault][-1], 1 if fault == RESOLUTION else 1e-3)
        worse = degrade(eyes.mate, fault, level)
        left = 100 * (score_pair(matchers, worse, enrolled) - floor) / (clean - floor).where(clean > floor)
        picture, (image, bars) = figure(1, 2, height=3.6, wspace=0.3)
        outlined(image, worse, f"{fault}: {level:.2f}")
        bars.barh(left.index, left.fillna(0), color=colours(list(left.index)))
        bars.bar_label(bars.containers[0], np.where(left.isna(), " no lead, or failed", ""))
        bars.axvline(0, color="black", linewidth=0.8)
        bars.set(xlim=(-30, 130), xlabel="Lead over a stranger's score that is left (%)")
        return picture

    controls = {"fault": choice("Fault", list(LEVELS)), "strength": slider("Strength", 0.5, 0, 1, 0.1)}
    return Explorer(draw, controls)


def uploader(example: Trio) -> Explorer:
    """Are these two pictures of the same eye? Uploads stay on the machine that runs the notebook."""

    def draw(first: tuple, second: tuple, side: str) -> Picture:
        pair: list[Eye] = [example.reference, example.mate]
        if first or second:
            if not (first and second):
                raise PerioError("Upload both images first.")
            with tempfile.TemporaryDirectory() as folder:
                paths = [Path(folder, name) for name in ("the first image", "the second image")]
                for path, (upload,) in zip(paths, (first, second), strict=True):
                    path.write_bytes(upload["content"])
                pair = eyes_in(paths, side)
        return why(pair[0], pair[1], pair_scores(*pair))

    labels = "First image", "Second image"
    first, second = (w.FileUpload(description=label, layout={"width": "180px"}) for label in labels)
    side = choice("In a face, use the", ["right", "left"])
    explorer = Explorer(draw, {"first": first, "second": second, "side": side}, live=False)
    explorer.button("Compare", explorer.redraw)
    return explorer


def circle_editor(manifest: str | Path) -> Explorer:
    """Where should this circle be? Saving changes one row's circles in the manifest, and nothing else."""
    state = {"eyes": locate(read_manifest(manifest))}
    table = state["eyes"].data.table[state["eyes"].readable]
    moves = {
        f"{name}_{part}": slider(f"{name.title()}: {label}", 0, -reach, reach, 0.02)
        for name in ("iris", "pupil")
        for part, label, reach in (("x", "radii right", 3), ("y", "radii down", 3), ("r", "doublings", 1))
    }

    def moved(eye: Eye, by: dict) -> dict:
        """Moves are in iris radii. The pupil goes along with the iris."""
        r, right, down = eye.iris.r, by["iris_x"], by["iris_y"]
        iris = eye.moved(right * r, down * r).iris
        pupil = eye.moved((right + by["pupil_x"]) * r, (down + by["pupil_y"]) * r).pupil
        circles = {"iris": iris, "pupil": pupil}
        return {name: circle._replace(r=circle.r * 2 ** by[f"{name}_r"]) for name, circle in circles.items()}

    def draw(row: int, **by: float) -> Picture:
        eye = state["eyes"].eye(row)
        picture, (axes,) = photos(1, height=4.2, width=6)
        outlined(axes, replace(eye, **moved(eye, by)), state["eyes"].rows[row]["path"])
        return picture

    def reset(_: object = None) -> None:
        for control in moves.values():
            control.value = 0

    def save() -> str:
        row, now = explorer.values["row"], read_manifest(manifest).table
        path, side = (state["eyes"].rows[row][name] for name in ("path", "side"))
        found = now.index[(now["path"] == path) & (now["side"] == side)]
        if len(found) != 1:
            raise PerioError(f"{manifest} must have one row for the {side} eye in {path}.")
        circles = moved(eye := state["eyes"].whole(row), explorer.values)
        require_possible(circles, eye.image.shape, path)
        if any(moves[f"iris_{part}"].value for part in "xyr"):
            circles |= {"upper_lid": None, "lower_lid": None}  # Lids that are cleared are found again.
        save_circles(manifest, found[0], circles)
        state["eyes"] = locate(read_manifest(manifest))
        reset()
        return f"Saved the circles of {path}."

    doubtful_first = table.sort_values("confidence", kind="stable")
    picker = choice("Image", [(f"{row.path} ({row.side})", row.Index) for row in doubtful_first.itertuples()])
    picker.layout.width = "100%"
    picker.observe(reset, "value")
    explorer = Explorer(draw, {"row": picker} | moves)
    explorer.button("Save to the manifest", save)
    return explorer
