"""A manifest is a CSV file with a row for each eye in each image: its path, its owner and any circles."""

import csv
import io
import os
import re
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from perio_lib.cache import location, replacing
from perio_lib.data.dataset import CHECK_COLUMNS, CIRCLE_COLUMNS, TEXT_COLUMNS, Dataset
from perio_lib.data.layouts import WITH_PROTOCOL, in_order, side_of
from perio_lib.data.records import CIRCLES, Circle
from perio_lib.data.sheets import to_numbers, unguard, unreadable, write_csv
from perio_lib.errors import PerioError, require_known

SET_COLUMNS = ["set_name", "set_credit", "rendered", "protocol"]


def read_manifest(path: str | Path) -> Dataset:
    """The set that a manifest lists, in natural order. A bad value is refused by line and column."""
    path = Path(path).absolute()
    table = _checked(path, *_rows(path)[1:])
    facts = {name: set(table[name]) - {""} for name in SET_COLUMNS if name in table}
    if len(protocols := facts.get("protocol", set())) > 1 or not protocols <= {"all-pairs", *WITH_PROTOCOL}:
        del facts["protocol"]  # the user's own column of that name
    root, name = path.parent.resolve(), path.parent.name if path.stem == "manifest" else path.stem
    marked = any(word.lower() not in ("no", "false", "0") for word in facts.get("rendered", ()))
    return Dataset(
        " + ".join(sorted(facts.get("set_name", ()))) or name,
        root,
        table.drop(columns=list(facts)),
        rendered=marked or root.is_relative_to(location() / "rendered"),
        protocol=min(facts.get("protocol") or ["all-pairs"]),
        credit=" ".join(sorted(facts.get("set_credit", ()))),
        notes=("The manifest gives no sides.",) if (table["side"] == "unknown").all() else (),
    )


def write_manifest(dataset: Dataset, path: str | Path) -> None:
    """Write the set's table, with paths that hold from the new file's folder."""
    root, folder = dataset.root.resolve(), Path(path).parent.resolve()

    def moved(file: str) -> str:
        with suppress(ValueError):  # Windows has no relative path between two drives
            return file and Path(os.path.relpath(root / file, folder)).as_posix()
        return (root / file).as_posix()

    table = dataset.table[list(dict.fromkeys([*TEXT_COLUMNS, *CIRCLE_COLUMNS, *dataset.table]))]
    table = table.assign(path=table["path"].map(moved), mask=table["mask"].map(moved))
    table[CIRCLE_COLUMNS] = table[CIRCLE_COLUMNS].astype(float).round(2)
    facts = dataset.name, dataset.credit, "yes" * dataset.rendered, dataset.protocol.replace("all-pairs", "")
    stated = {name: fact for name, fact in zip(SET_COLUMNS, facts, strict=True) if fact}
    write_csv(table.assign(**stated), Path(path))


def save_circles(path: str | Path, row: int, circles: Mapping[str, Circle | None]) -> None:
    """Change circles in one row of `read_manifest(path).table`, and nothing else. None clears a circle."""
    path = Path(path).resolve()
    text, rows, top, delimiter = _rows(path)
    table = _checked(path, rows, top, delimiter)
    if not 0 <= row < len(table):
        raise PerioError(f"{path} has no row {row}: its rows are 0 to {len(table) - 1}.")
    line, mark = table.index[row], "," if delimiter == ";" and not re.search(r";\d+\.\d", text) else "."
    for name, circle in circles.items():
        require_known("circle", name, CIRCLES)
        for column, value in zip((f"{name}_{part}" for part in "xyr"), circle or [None] * 3, strict=True):
            if column not in map(_column_name, rows[top]):
                rows[top] += [""] * (max(map(len, rows.values())) - len(rows[top])) + [column]
            rows[line] += [""] * (len(rows[top]) - len(rows[line]))
            cell = "" if value is None else f"{value:.2f}".replace(".", mark)
            rows[line][list(map(_column_name, rows[top])).index(column)] = cell
    _checked(path, rows, top, delimiter)
    with replacing(path) as scratch:
        with scratch.open("w", encoding="utf-8-sig" if text[0] == "\ufeff" else "utf-8", newline="") as file:
            writer = csv.writer(file, delimiter=delimiter, lineterminator="\r\n" if "\r" in text else "\n")
            for number, cells in rows.items():
                spare = len(rows[top]) - len(cells) if cells and number > top else 0
                writer.writerow(cells + [""] * spare)
        shutil.copymode(path, scratch)


def _column_name(header: str) -> str:
    name = re.sub(r"[\s-]+", "_", header.strip().lower())
    known = name in TEXT_COLUMNS + CIRCLE_COLUMNS + CHECK_COLUMNS + SET_COLUMNS
    return name if known else unguard(header.strip())


def _rows(path: Path) -> tuple[str, dict[int, list[str]], int, str]:
    """The file's text, its cells by line number, the header's line number, and the delimiter."""
    try:
        text = path.read_bytes().decode("utf-8")
        lines = io.StringIO(text.lstrip("\ufeff"), newline="").readlines()
        for top, line in enumerate(lines[:100], 1):
            for delimiter in ",;\t|":
                if {"path", "subject"} <= set(map(_column_name, line.replace('"', "").split(delimiter))):
                    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
                    return text, dict((reader.line_num, cells) for cells in reader), top, delimiter
    except (OSError, UnicodeError) as error:
        raise unreadable(path, error) from None
    except csv.Error as error:
        where = f"{path}, line {reader.line_num}"
        raise PerioError(f"{where}: a quotation mark is out of place ({error}).") from None
    start = "".join(lines[:1])[:80]
    raise PerioError(f"{path} needs a header with path, subject and side. It begins {start!r}.")


def _cells(path: Path, rows: dict[int, list[str]], top: int, delimiter: str) -> pd.DataFrame:
    """The text under the header, indexed by line number. Empty rows, comments and repeated headers go."""
    names = [_column_name(cell) or f"column {place}" for place, cell in enumerate(rows[top], 1)]
    body = {n: [unguard(c.strip()) for c in row] for n, row in rows.items() if n > top and row != rows[top]}
    body = {n: row for n, row in body.items() if any(row) and not (row[0][:1] == "#" and not any(row[1:]))}
    if not body:
        raise PerioError(f"{path} has no rows.")
    if len(set(names)) < len(names):
        raise PerioError(f"{path} has two columns named {max(names, key=names.count)}.")
    if long := [n for n, row in body.items() if any(row[len(names) :])]:
        advice = f"Quote cells that hold '{delimiter}'."
        raise PerioError(f"{path}, line {long[0]}: more cells than the header has. {advice}")
    even = [(row + [""] * len(names))[: len(names)] for row in body.values()]
    absent = {name: "" for name in TEXT_COLUMNS + CIRCLE_COLUMNS if name not in names}
    return pd.DataFrame(even, list(body), names).assign(**absent)


def _checked(path: Path, rows: dict[int, list[str]], top: int, delimiter: str) -> pd.DataFrame:
    """The table in natural order, indexed by line number."""
    cells = _cells(path, rows, top, delimiter)

    def refuse(bad: pd.Series, column: str, why: str) -> None:
        if bad.any():
            line = bad.idxmax()
            raise PerioError(f"{path}, line {line}, column {column}: '{cells[column][line]}' {why}.")

    table = cells.assign(side=cells["side"].map(side_of))
    for name in ("path", "mask"):
        table[name] = table[name].str.replace("\\", "/").str.removeprefix("./")
    refuse(table["path"] == "", "path", "is empty")
    refuse(table["subject"] == "", "subject", "is empty")
    refuse(table["side"] == "", "side", "is not left, right, L, R, OS, OD or unknown")
    owner = table.groupby(table["path"].map(os.path.normpath))["subject"].transform("first")
    refuse(table["subject"] != owner, "subject", "claims a file that an earlier line gives to another person")
    for name in CIRCLE_COLUMNS:
        given = cells[name][~cells[name].str.lower().isin(["", "na", "nan", "n/a", "#n/a", "null", "none"])]
        unclear = given.str.fullmatch(r"[1-9],\d{3}") & (delimiter == ",")
        refuse(unclear, name, "could be thousands or decimals")
        table[name] = to_numbers(given)
        refuse(~np.isfinite(table[name][given.index]), name, "is not a number")
        refuse((table[name] <= 0) & name.endswith("_r"), name, "is not a radius: it must be above 0")
    for name in CIRCLE_COLUMNS:
        begun = table[[name[:-1] + part for part in "xyr"]].notna().any(axis=1)
        refuse(begun & table[name].isna() & (name != "iris_r"), name, "leaves the circle incomplete")
    return in_order(table)
