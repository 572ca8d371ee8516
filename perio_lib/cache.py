"""A disposable store of results, keyed by their inputs and by the code that made them."""

import hashlib
import pickle
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from os import environ
from pathlib import Path
from typing import TypeVar

from platformdirs import user_cache_path

T = TypeVar("T")
PACKAGE = Path(__file__).parent
KINDS = ("circles", "templates", "scores", "results", "rendered", "downloads")
PLUMBING = ("perio_lib.cache", "perio_lib.errors", "perio_lib.workers")
"""Modules that have no effect on any result."""


def location() -> Path:
    """The cache's folder. `PERIO_CACHE` moves it."""
    return Path(environ.get("PERIO_CACHE") or user_cache_path("perio")).expanduser().resolve()


def folder(kind: str) -> Path:
    """The folder for one of `KINDS`. Templates are biometric data, so only its owner can read it."""
    path = location() / kind
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def _entries() -> list[Path]:
    """What Perio wrote. `PERIO_CACHE` may name a folder that holds the user's own `results` or `scores`."""
    patterns = [f"{kind}/{name}" for kind in KINDS for name in ("[0-9a-f]" * 32, ".partial-*")]
    return [path for pattern in (*patterns, "downloads/london") for path in location().glob(pattern)]


def size() -> int:
    """The cache's size in bytes."""
    total = 0
    for entry in _entries():
        with suppress(FileNotFoundError):  # Another run may be at work.
            total += sum(f.stat().st_size for f in (entry.rglob("*") if entry.is_dir() else [entry]))
    return total


def clear() -> None:
    """Delete every entry, and nothing else that lies in the same folder."""
    for entry in _entries():
        shutil.rmtree(entry) if entry.is_dir() else entry.unlink(missing_ok=True)


@cache
def _sweep(parent: Path) -> None:
    """Once a run, delete what killed runs left half written. A younger file may belong to a live run."""
    for litter in parent.glob(".partial-*"):
        with suppress(OSError):
            if time.time() - max(part.stat().st_mtime for part in [litter, *litter.iterdir()]) > 3600:
                shutil.rmtree(litter)


def key(*parts: object) -> str:
    """A short name for values whose `repr` says everything about them: strings, numbers and tuples."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def file_key(path: Path) -> str:
    """A file's SHA-256, or "" if it cannot be read."""
    with suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return ""


@cache
def code_key(module: str) -> str:
    """A key for the source of one of this library's modules, and of those that it imports from."""
    sources: dict[str, str] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        file = PACKAGE.joinpath(*name.split(".")[1:]).with_suffix(".py")
        if name not in (*sources, *PLUMBING) and file.is_file():
            sources[name] = file.read_text(encoding="utf-8")
            sources[f"{name} values"] = file_key(file.with_suffix(".npy"))  # What was fitted, if anything.
            for parent, names in re.findall(r"from (perio_lib[\w.]*) import (\([^)]*|.*)", sources[name]):
                waiting += [parent, *(f"{parent}.{child}" for child in re.findall(r"\w+", names))]
    return key(sorted(sources.items()))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` once it is whole, so that no reader sees half a file."""
    _sweep(path.parent)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=path.parent) as scratch:
        yield Path(scratch) / path.name
        (Path(scratch) / path.name).replace(path)


def fetch(kind: str, name: str, make: Callable[[], T]) -> T:
    """The stored entry, or else the result of `make()`, which is then stored."""
    path = folder(kind) / name
    with suppress(Exception), path.open("rb") as file:  # A missing or damaged entry is made again.
        return pickle.load(file)
    value = make()
    try:
        with replacing(path) as scratch, scratch.open("wb") as file:
            scratch.chmod(0o600)
            pickle.dump(value, file, protocol=5)
    except OSError as error:
        if not path.exists():  # Windows cannot replace an entry that another run has just made and opened.
            advice = "PERIO_CACHE moves it, and the next run resumes."
            raise OSError(f"Cannot write to the cache in {location()}: {error.strerror}. {advice}") from None
    return value


def result(module: str, inputs: object, make: Callable[[], T]) -> T:
    """`fetch`, for what the code of `module` makes of `inputs`."""
    return fetch("results", key(inputs, code_key(module)), make)
