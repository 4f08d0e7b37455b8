"""Read rows and their labels from a NumPy archive. Pickles are never loaded."""

import re
import zlib
from collections import defaultdict
from collections.abc import Collection
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.lib.npyio import NpzFile
from numpy.typing import NDArray

from learning.inputs.errors import InputError
from learning.inputs.names import listed, quoted
from learning.inputs.tables import MAX_FILE_BYTES, check_size

Array = NDArray[Any]
SPLIT = r"(?:(train|test|val)(?:ing|id|idation)?)"
"""A part of the data, as folders and arrays are named."""
SYNONYMS = {
    "x": "x|images?|data",
    "y": "y|labels?|targets?",
    "classes": "classes|(?:class|label|target)_?names",
}
SAVE_IT = "save it as numpy.savez(path, x=rows, y=labels)"


class Arrays(NamedTuple):
    x: Array
    labels: NDArray[np.str_]
    test: NDArray[np.bool_] | None
    """The test rows, if the data have their own."""


def read_labelled(path: Path) -> Arrays:
    """`x` and `y`, or such a pair for each part of the data. Validation rows are training rows."""
    arrays = _read(path, SYNONYMS)
    first = "_train" if "x_train" in arrays else ""
    needed = [f"x{first}", f"y{first}"]
    needed += [f"x{end}" for end in ("_val", "_test") if f"y{end}" in arrays]
    if lacking := [name for name in needed if name not in arrays]:
        raise InputError(f"{path}: has no array {listed(lacking)}; {SAVE_IT}")
    ends = [end for end in (first, "_val", "_test") if {f"x{end}", f"y{end}"} <= arrays.keys()]
    parts = [_rows(arrays[f"x{end}"], f"x{end}", path) for end in ends]
    labels = np.concatenate([_labels(arrays, f"x{end}", f"y{end}", path) for end in ends])
    if len(parts) == 1:
        return Arrays(parts[0], labels, None)
    if len({(part.shape[1:], part.dtype == np.uint8) for part in parts}) > 1:
        names = listed(f"x{end}" for end in ends)
        raise InputError(f"{path}: {names} differ in shape or type; make them alike")
    test = np.repeat([end == "_test" for end in ends], [len(part) for part in parts])
    return Arrays(np.concatenate(parts), labels, test if test.any() else None)


def read_unlabelled(path: Path) -> Array:
    """`x`, or else `x_test`. An NPY file is one array, and that is taken."""
    arrays = _read(path, ["x"])
    if not (name := min(arrays.keys() & {"x", "x_test"}, default=None)):
        raise InputError(f"{path}: has no array 'x'; save it as numpy.savez(path, x=rows)")
    return _rows(arrays[name], name, path)


def _usual_names(names: Collection[str], kinds: Collection[str], path: Path) -> dict[str, str]:
    """The arrays of these kinds by their usual names: `x_train` for `trainX` or `train_images`."""
    found = defaultdict(list)
    for kind, name in product(kinds, names):
        if match := re.fullmatch(f"{SPLIT}?_?(?:{SYNONYMS[kind]})_?{SPLIT}?", name.lower()):
            found["_".join(filter(None, [kind, *match.groups()]))].append(name)
    chosen = {}
    for usual, own in found.items():
        chosen[usual], *others = [name for name in own if name.lower() == usual] or own
        if others:
            raise InputError(f"{path}: {listed(own)} could each be {quoted(usual)}; name one so")
    return chosen


def _read(path: Path, kinds: Collection[str]) -> dict[str, Array]:
    try:
        with path.open("rb") as file:
            if not isinstance(archive := np.load(file, allow_pickle=False), NpzFile):
                return {"x": archive}
            if sum(member.file_size for member in ZipFile(file).infolist()) > MAX_FILE_BYTES:
                problem = f"unpacks to more than {MAX_FILE_BYTES:,} bytes"
                raise InputError(f"{path}: {problem}; keep fewer rows")
            return {key: archive[own] for key, own in _usual_names(archive, kinds, path).items()}
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}; check the file") from error
    except (ValueError, EOFError, MemoryError, BadZipFile, zlib.error) as error:
        # NumPy's own message would advise loading pickles.
        raise InputError(
            f"{path}: is damaged, is no NPZ file, or holds Python objects, which are never loaded; "
            f"with arrays of numbers or of text, as .astype(str) makes, {SAVE_IT}"
        ) from error


def _rows(x: Array, name: str, path: Path) -> Array:
    if not isinstance(x, np.ndarray) or x.dtype.kind not in "buif" or not x.ndim or not x.size:
        raise InputError(f"{path}: {quoted(name)} must hold rows of real numbers; {SAVE_IT}")
    check_size(x.size, path)
    x = x[:, None] if x.ndim == 1 else x
    if x.dtype == np.uint8:
        return x
    x = x.astype(np.float32 if np.can_cast(x.dtype, np.float32) else np.float64, copy=False)
    if len(broken := np.flatnonzero(~np.isfinite(x).reshape(len(x), -1).all(axis=1))):
        raise InputError(
            f"{path}: {len(broken):,} row(s) hold NaN or infinity, first {name}[{broken[0]}]; "
            "remove or fill them"
        )
    return x


def _labels(arrays: dict[str, Array], rows: str, name: str, path: Path) -> NDArray[np.str_]:
    """Names, from text, whole numbers or one-hot rows. Numbers index `classes`, if it is there."""
    y = np.atleast_1d(arrays[name])
    if y.ndim == 2 and y.shape[1] == 1:
        y = y[:, 0]
    elif y.ndim == 2 and np.isin(y, (0, 1)).all() and (y.sum(axis=1) == 1).all():
        y = y.argmax(axis=1)
    if y.shape != (count := len(arrays[rows]),):
        raise InputError(
            f"{path}: {quoted(name)} has the shape {y.shape}; give one label for each of the "
            f"{count:,} rows along the first axis of {quoted(rows)}"
        )
    if y.dtype.kind in "US":
        text = _text(y)
        if len(blank := np.flatnonzero(np.isin(text, ("", "nan")))):
            raise InputError(
                f"{path}: {len(blank):,} row(s) have no class, first {name}[{blank[0]}]; "
                "remove or label them"
            )
        return text
    if (
        y.dtype.kind not in "buif"
        or not ((np.abs(y) < np.float64(2**63)) & (y == np.floor(y))).all()
    ):
        raise InputError(f"{path}: {quoted(name)} must hold classes: whole numbers, or text")
    numbers = y.astype(np.int64)
    if "classes" not in arrays:
        return numbers.astype(str)
    classes = _text(np.ravel(arrays["classes"]))
    if numbers.min() < 0 or numbers.max() >= len(classes):
        raise InputError(
            f"{path}: {quoted(name)} runs from {numbers.min()} to {numbers.max()}, but 'classes' "
            f"has {len(classes)} names; count them from 0"
        )
    return classes[numbers]


def _text(values: Array) -> NDArray[np.str_]:
    text = np.strings.decode(values, "utf-8", "replace") if values.dtype.kind == "S" else values
    return np.asarray(np.strings.strip(text.astype(str)))
