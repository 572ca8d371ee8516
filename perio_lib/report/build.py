"""`perio report`: run the notebooks, and put what they make in one folder."""

import json
import platform
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from importlib.metadata import version
from itertools import takewhile
from pathlib import Path
from typing import Any

import cv2
import nbformat

from perio_lib import cache
from perio_lib.errors import PerioError, require_known
from perio_lib.evaluation.folds import FOLDS
from perio_lib.experiments.overview import census
from perio_lib.report import notebooks, pages
from perio_lib.report.parameters import DEFAULTS, ROLES, assigned, converted
from perio_lib.report.saving import output_folder
from perio_lib.report.workbook import trial_for
from perio_lib.workers import job_count

PACKAGES = ("perio_lib", "numpy", "scipy", "numba", "scikit-image", "pandas", "matplotlib", "papermill")
USED_IN = dict(nir="01 02 03 04 07", visible="00 01 02 03 04 07", nonideal="01 05 06 07", faces="01 06")
FITTING = {"03", "04", "06", "07"}
"""The notebooks that use each role, and those that fit on some people and test on others."""


def defaults_of(notebook: Path) -> dict[str, Any]:
    """A notebook's parameters, and their defaults."""
    cells = [c for c in nbformat.read(notebook, 4).cells if "parameters" in c.metadata.get("tags", ())]
    return assigned(cells[0].source) if cells else {}


def report(parameters: dict, out: str | Path | None = None, only: str = "", timeout: float = 900) -> Path:
    """Run the notebooks whose numbers are in `only` (such as "02,03"; by default all), and return the page.

    They run in a scratch folder, so that an earlier report stays whole until this one is.
    """
    given = {name: converted(name, value, DEFAULTS | {"out": ""}) for name, value in parameters.items()}
    out, wanted = given.pop("out", out), _numbered(only)
    record = {"parameters": DEFAULTS | given} | _survey(DEFAULTS | given, wanted)
    is_real = not all(own["rendered"] for own in record["data"].values())
    is_large = any(own["non_mated"] > 5_000_000 for own in record["data"].values())
    is_default = not only and given.items() <= DEFAULTS.items()
    folder = output_folder(out or Path("outputs", "rendered" if is_default else "report"), is_real)
    _refuse_to_replace_sources(folder)
    settings = _with_whole_paths(DEFAULTS | given) | {"out": ".", "folder": ""}
    chosen = {path: {k: settings[k] for k in defaults_of(path) if k in settings} for path in wanted}
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as scratch:
        stage = Path(scratch).resolve()
        executed = _run_all(chosen, stage, timeout, lanes=1 if is_large else min(job_count(), 2))
        (stage / "run.json").write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
        pages.write(executed, record, stage)
        _publish(stage, folder)
    return folder / "report.html"


def _numbered(only: str) -> list[Path]:
    numbers = {path.name[:2]: path for path in notebooks.originals()}
    wanted = sorted({number.strip()[:2].zfill(2) for number in only.split(",")} if only else numbers)
    for number in wanted:
        require_known("notebook", number, numbers)
    return [numbers[number] for number in wanted]


def _with_whole_paths(given: dict[str, Any]) -> dict[str, Any]:
    """The notebooks run in another folder, where a relative path would not hold."""
    paths = {name: Path(given[name]).expanduser() for name in ROLES}
    return given | {name: str(path.absolute()) for name, path in paths.items() if path.exists()}


def _run_all(chosen: dict[Path, dict], stage: Path, timeout: float, lanes: int) -> dict[str, Any]:
    """Run notebooks with their parameters. Drawing uses one core, so the two papers' run side by side."""
    (stage / "notebooks").mkdir()
    cancelled, executed = threading.Event(), {}

    def lane(paths: list[Path]) -> None:
        for path in takewhile(lambda _: not cancelled.is_set(), paths):
            print(f"\r{f'Running {path.name}':<78}", file=sys.stderr, flush=True)
            copy = stage / "notebooks" / path.name
            executed[path] = notebooks.run(path, copy, chosen[path], stage, timeout, cancelled)

    fusion = [path for path in chosen if path.name[:2] in ("05", "06", "07")]  # These share their scores.
    others = [path for path in chosen if path not in fusion]
    with ThreadPoolExecutor(lanes) as pool:
        try:
            for done in as_completed([pool.submit(lane, others), pool.submit(lane, fusion)]):
                done.result()
        finally:
            cancelled.set()
    return {path.stem: executed[path] for path in chosen}


def _survey(settings: dict[str, Any], wanted: list[Path]) -> dict:
    """Load the sets, so that a mistake shows at once. Returns what `run.json` says of them."""
    numbers = {path.name[:2] for path in wanted}
    trials = {role: trial_for(role, settings) for role in ROLES if numbers & set(USED_IN[role].split())}
    data: dict[str, dict] = {}
    for role, trial in trials.items():
        people = trial.data.table["subject"].nunique()
        if numbers & set(USED_IN[role].split()) & FITTING and people < FOLDS:
            raise PerioError(
                f"{trial.data.name} has {people} people. To test on held-out people, the report needs "
                f"{FOLDS} or more. `perio evaluate` works with two."
            )
        table, mated = trial.data.table, int(trial.pairs.mated.sum())
        data[role] = {"name": trial.data.name, "rendered": trial.data.rendered, "protocol": trial.protocol}
        data[role] |= {name.lower(): number for name, number in census(trial.eyes).items()}
        data[role] |= {"mated": mated, "non_mated": len(trial.pairs) - mated, "credit": trial.data.credit}
        data[role]["notes"] = [*trial.data.notes, *trial.eyes.problems()]
        labels = table[["subject", "side", "session"]].to_numpy().tolist()
        data[role]["fingerprint"] = cache.key(trial.chunk_keys, labels)
    for line in dict.fromkeys(f"{own['name']}: {note}" for own in data.values() for note in own["notes"]):
        print(line, file=sys.stderr)
    versions = {"python": platform.python_version(), "opencv": cv2.__version__}
    return {"data": data, "versions": versions | {name: version(name) for name in PACKAGES}}


def _refuse_to_replace_sources(folder: Path) -> None:
    for notebook in notebooks.originals():
        there = folder / "notebooks" / notebook.name
        if there.exists() and "papermill" not in nbformat.read(there, 4).metadata:
            raise PerioError(f"The report would replace {there}, which it did not write. Use another --out.")


def _publish(stage: Path, folder: Path) -> None:
    """Move each file into place. Whatever else the folder holds is left alone."""
    for file in sorted(stage.rglob("*"), key=lambda file: file.name == "report.html"):
        if file.is_file() and file.name != ".gitignore":
            target = folder / file.relative_to(stage)
            target.parent.mkdir(parents=True, exist_ok=True)
            file.replace(target)
