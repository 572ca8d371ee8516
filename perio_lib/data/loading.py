"""From a name, a folder or a manifest to a `Dataset`."""

import os
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

import pandas as pd

from perio_lib.data import annotations, folders, layouts, london
from perio_lib.data.dataset import Dataset
from perio_lib.data.manifest import read_manifest
from perio_lib.data.render.sets import RENDERED, rendered_set
from perio_lib.errors import PerioError

QUICK_PEOPLE = 8


def load(
    data: str | Path | Dataset,
    *,
    pattern: str | None = None,
    seed: int = 0,
    quick: bool = False,
    scale: float = 1.0,
) -> Dataset:
    """A built-in set by name, a folder of images, or a manifest.

    `pattern` reads a folder by a regular expression with the groups subject, side, session and sample.
    `seed` and `scale` apply to rendered sets. `quick` keeps only a few people.
    """
    if isinstance(data, Dataset):
        return _first_people(data) if quick and not data.rendered else data
    name, path = str(data), Path(data).expanduser()
    if pattern and not path.is_dir():
        raise PerioError(f"A pattern needs a folder of images, and '{name}' is not a folder.")
    if name in RENDERED:
        return rendered_set(name, seed=seed, quick=quick, scale=scale)
    if name == "london" and not folders.find_files(path)[0]:
        path = london.download()
    if not name or not path.exists():
        near = get_close_matches(name, [*RENDERED, "london", *map(str, path.parent.glob("*"))], 1, 0.75)
        guess = f"Did you mean '{near[0]}'?" if near else f"Built in: {', '.join(RENDERED)}, london."
        raise PerioError(f"'{name}' is no folder, manifest or built-in set, seen from {Path.cwd()}. {guess}")
    dataset = _read_folder(path.resolve(), pattern) if path.is_dir() else _read_listed(path)
    return _first_people(dataset) if quick else dataset


def require_comparable(dataset: Dataset) -> None:
    """Refuse a set that has no mated or no non-mated pairs."""
    table, found = dataset.table, f"{dataset.name} has {dataset.size}, but"
    if table["subject"].nunique() < 2:
        alone = f"{dataset.name} has {table['path'].nunique():,} images of one person only."
        raise PerioError(f"{alone} Error rates need two people or more. {layouts.ADVICE}")
    if not table.duplicated(["subject", "side"]).any():
        raise PerioError(f"{found} one image per eye. Error rates need two of the same eye.")
    if table.groupby("side")["subject"].nunique().max() < 2:
        raise PerioError(f"{found} one for each side. Error rates need two with the same side.")


def _first_people(dataset: Dataset) -> Dataset:
    people = dataset.table["subject"].unique()
    if len(people) <= QUICK_PEOPLE:
        return dataset
    table = dataset.table[dataset.table["subject"].isin(people[:QUICK_PEOPLE])]
    note = f"A quick run: only the first {QUICK_PEOPLE} of {len(people):,} people."
    return replace(dataset, table=table, notes=(*dataset.notes, note))


def _read_listed(manifest: Path) -> Dataset:
    if folders.IMAGE.search(manifest.name) or manifest.suffix.lower() in (".zip", ".xlsx", ".xls", ".ods"):
        advice = "Give an unpacked folder of images, or a CSV manifest."
        raise PerioError(f"{manifest} is a {manifest.suffix} file. {advice}")
    dataset = read_manifest(manifest)
    folders.require_within_limit(manifest, dataset.table["path"].nunique())
    if not any((dataset.root / path).exists() for path in dataset.table["path"]):
        first, advice = dataset.root / dataset.table["path"][0], "Paths start from the manifest's folder."
        raise PerioError(f"No image in {manifest} exists, such as {first}. {advice}")
    return dataset


def _read_folder(root: Path, pattern: str | None) -> Dataset:
    paths, others = folders.find_files(root)
    if not pattern and (manifest := folders.own_manifest(root, paths, others)):
        dataset = _read_listed(manifest)
        listed = {os.path.normpath(dataset.root / p) for p in dataset.table[["path", "mask"]].stack()}
        unlisted = {path for path in paths if os.path.normpath(root / path) not in listed}
        notes = (f"Read from {manifest}.", *_passed_over(unlisted, "it does not list"), *dataset.notes)
        return replace(dataset, notes=notes)
    if not paths:
        raise PerioError(f"{root} holds no images, and {len(others):,} other files. {layouts.ADVICE}")
    masks = folders.masks(root, paths)
    eyes = [path for path in paths if path not in masks] or paths
    table, layout = (_by_users_pattern(eyes, pattern), None) if pattern else layouts.identify(eyes, root)
    if table.empty:
        found, wanted = f"{len(eyes):,} images in {root}, such as {eyes[0]}", pattern or "a known layout"
        raise PerioError(f"None of the {found}, fits {wanted}. {layouts.ADVICE}")
    passed = _passed_over(masks - set(eyes), "look like masks")
    passed += _passed_over(set(eyes) - set(table["path"]), "fit no pattern")
    if not layout:
        return _users_own(root, table, passed)
    table, notes = _annotated(table, layout.name, root, others)
    protocol = layout.name if layout.name in layouts.WITH_PROTOCOL else "all-pairs"
    return Dataset(layout.name, root, layouts.in_order(table), False, protocol, layout.credit, notes + passed)


def _users_own(root: Path, table: pd.DataFrame, passed: tuple[str, ...]) -> Dataset:
    """A set that is no known database, with notes on how its names were read."""
    spelt = table.groupby(table["subject"].str.casefold())["subject"].transform("first")
    cases = [f"{name} is one person, in any letter case." for name in spelt[spelt != table["subject"]][:1]]
    reading = "Names were read like this: {path} is person {subject}, {side} side"
    reading += ", session {session}." if table["session"].iloc[0] else "."
    notes = reading.format(**table.iloc[0]), *cases, *passed
    return Dataset(root.name, root, layouts.in_order(table.assign(subject=spelt)), notes=notes)


def _passed_over(paths: set[str], why: str) -> tuple[str, ...]:
    return (f"Passed over images that {why}: {len(paths):,}, such as {min(paths)}.",) if paths else ()


def _annotated(table: pd.DataFrame, name: str, root: Path, others: list[str]) -> tuple[pd.DataFrame, tuple]:
    """A known database's table with its published circles, and notes on them."""
    if name == "london":
        table, source = london.with_london_eyes(table, root), "model-labelled iris centres"
    elif name == "frgc":
        table = annotations.with_frgc_eyes(table, folders.nearby(root, others))
        source = "FRGC's eye positions"
    elif name in ("biosec", "mobbio"):
        table = annotations.with_irisseg_circles(table, folders.nearby(root, others))
        source = "IRISSEG-CC circles, by Halmstad University"
    else:
        return table, ("Which eye is the left was judged from the images.",) * (name in ("mmu2", "ubiris-v2"))
    marked = table["path"][table["iris_x"].notna()].nunique() if "iris_x" in table else 0
    return table, (f"{marked:,} of {table['path'].nunique():,} images have {source}.",)


def _by_users_pattern(paths: list[str], pattern: str) -> pd.DataFrame:
    table = layouts.by_pattern(paths, pattern)
    if "<subject>" not in pattern:
        raise PerioError(f"The pattern '{pattern}' needs a group for the person: (?P<subject>...).")
    for path, side in zip(table["path"], table["side"], strict=True):
        if not layouts.side_of(side):
            raise PerioError(f"The pattern finds the side '{side}' in {path}. A side is left, right, L or R.")
    return table.assign(side=table["side"].map(layouts.side_of))[table["subject"] != ""]
