"""Cache keys for matchers, also those that a user defines in a notebook or a script."""

import hashlib
import io
import pickle
import sys
from dataclasses import replace
from pathlib import Path
from types import CodeType
from typing import Any
from uuid import uuid4

import cloudpickle
import cv2
import joblib
from numba.core.dispatcher import Dispatcher

from perio_lib import cache
from perio_lib.matchers.base import Matcher


class _Fingerprint(cloudpickle.Pickler):
    """Pickles a notebook's classes and functions without the ids and file names that differ on each run."""

    def reducer_override(self, thing: object) -> Any:
        if isinstance(thing, CodeType):
            return tuple, ((thing.co_code, thing.co_consts, thing.co_names, thing.co_varnames),)
        if isinstance(thing, Dispatcher):  # A function under numba.
            return tuple, ((thing.py_func,),)
        parts = super().reducer_override(thing)
        if not isinstance(thing, type) or parts is NotImplemented or len(parts) <= 2:
            return parts
        members = {name: value for name, value in parts[2][0].items() if name != "__firstlineno__"}
        return tuple, (parts[1][:3],), members


def _users_sources() -> list[bytes]:
    """The user's own modules as first seen after each import, since an edit does nothing until a reload."""
    specs = [vars(module).get("__spec__") for module in list(sys.modules.values()) if module is not None]
    own = {spec.origin: spec for spec in specs if spec and (spec.origin or "").endswith(".py")}
    installed = (str(Path(pickle.__file__).parent), str(cache.PACKAGE))
    return [
        vars(spec).setdefault("perio_source", Path(file).read_bytes())
        for file, spec in sorted(own.items())
        if not file.startswith(installed) and "-packages" not in file and Path(file).is_file()
    ]


def matcher_key(matcher: Matcher) -> str:
    """Changes with a matcher's parameters and its code."""
    module = type(matcher).__module__
    shared = cache.code_key("perio_lib.data.images"), cache.code_key("perio_lib.eye.align"), cv2.__version__
    if module.startswith("perio_lib."):
        return cache.key(joblib.hash(matcher), cache.code_key(module), shared)
    try:  # A user's matcher may call any of the user's own modules, or any part of this library.
        _Fingerprint(pickled := io.BytesIO()).dump((matcher, _users_sources()))
    except (TypeError, pickle.PicklingError):
        return uuid4().hex  # Nothing shows whether it has changed, so it always runs afresh.
    return cache.key(hashlib.sha256(pickled.getbuffer()).digest(), cache.code_key("perio_lib.api"), shared)


def encoder_key(matcher: Matcher) -> str:
    """The key of its templates: blind to the parameters that a matcher lists as `COMPARE_ONLY`."""
    unused = {name: getattr(type(matcher), name) for name in getattr(matcher, "COMPARE_ONLY", ())}
    return matcher_key(replace(matcher, **unused) if unused else matcher)  # type: ignore[type-var]
