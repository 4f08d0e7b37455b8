"""Label new telemetry with a model that a run saved, find its alarms, and score it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from learning.data.columns import LABEL, PLACE, SERIES
from learning.data.dataset import Ints
from learning.data.new_rows import read_rows
from learning.data.splitting.partition import NORMAL_NAMES
from learning.deployed import Deployed, load_deployed, platforms_of
from learning.guard import UNKNOWN, final_answers
from learning.inputs.errors import RESTORE, InputError
from learning.inputs.names import listed, places_of, plain
from learning.inputs.tables import spelled
from learning.saved import read_index
from learning.scoring.alarms import streaks
from learning.scoring.scores import Counts, confusion_of
from learning.training.processor import tuned_processor

NO_ANSWER = -2
"""The label of a row with a gap."""


@dataclass(frozen=True)
class Diagnosis:
    rows: pd.DataFrame
    """For each row or window: where it is in the file, its class and the confidence."""
    alarms: pd.DataFrame | None
    """None if no class is the normal one, or the rows do not follow each other in time."""
    counts: Counts | None
    """Of the rows with a label and an answer. The last class is unknown, which is the right answer
    for a label that the model has no class for. None if no label is a class of the model."""
    model: Deployed


def diagnose(
    models_folder: Path,
    file: Path,
    node: str | None = None,
    platform: str | None = None,
    network_file: Path | None = None,
    *,
    seed: int | None = None,
    variable: str | None = None,
    sample_rate_hz: float | None = None,
    label: str | None = None,
    guard: bool = True,
) -> Diagnosis:
    """With the relay's model or a client's. A row with a gap gets no class and no confidence.

    With the run's `seed`, a model that never trained is refused. `label` names the column of true
    classes, if it is not named as in training.
    """
    index = read_index(models_folder)
    readable, errors = {}, []
    for name in platforms_of(index, node, platform):
        try:
            readable[name] = read_rows(
                file,
                index.platforms[name].channels,
                index.reading,
                platform=name,
                variable=variable,
                sample_rate_hz=sample_rate_hz,
                label=label,
            )
        except InputError as error:
            errors.append(error)
    if not readable:
        raise errors[0]
    # A wrong platform means a wrong scaler, so it is never guessed.
    if len(readable) > 1:
        raise InputError(
            f"{file}: has the columns of {listed(list(readable))}; say which with --platform"
        )

    [(name, (raw, where))] = readable.items()
    model = load_deployed(models_folder, index, node, name, network_file, seed, guarded=guard)
    whole = np.isfinite(raw).all(axis=1)
    x = torch.from_numpy(model.platform.scaler.apply(raw if whole.all() else raw[whole]))
    with tuned_processor():  # on a busy machine, PyTorch's threads mostly wait for each other
        found = final_answers(model.weights, model.guard, x, model.platform.channels, index.spares)
    if not found.confidence.isfinite().all():
        raise InputError(f"{model.file}: is damaged: its outputs are not finite; {RESTORE}")
    labels, confidence = np.full(len(raw), NO_ANSWER), np.full(len(raw), np.nan, np.float32)
    labels[whole], confidence[whole] = found.labels.numpy(), found.confidence.numpy()
    confidence[labels == UNKNOWN] = 0
    labels[labels == UNKNOWN] = len(index.classes)

    names = pd.Index([*index.classes, index.unknown])
    rows = where.drop(columns=[LABEL, PLACE, SERIES], errors="ignore")
    rows["class"] = pd.Categorical.from_codes(np.where(whole, labels, -1), names)
    if index.labelled:
        rows["confidence"] = confidence
    where, labels = where.iloc[np.flatnonzero(whole)], labels[whole]
    alarms = _alarms(where, labels, index.normal, names)
    counts = _counts(where[LABEL], labels, model) if LABEL in where else None
    return Diagnosis(rows, alarms, counts, model)


def _alarms(
    where: pd.DataFrame, labels: Ints, normal: int | None, names: pd.Index
) -> pd.DataFrame | None:
    if normal is None or PLACE not in where:
        return None
    order = np.argsort(where[PLACE].to_numpy())
    odd = np.flatnonzero(labels[order] != normal)
    chosen = order[odd]
    where, labels = where.iloc[chosen], labels[chosen]
    series = pd.factorize(where[SERIES])[0] if SERIES in where else np.zeros_like(odd)
    breaks = (np.diff(odd) > 1) | (np.diff(series) != 0)
    first, raised, last, label = np.array([*streaks(labels, breaks)], int).reshape(-1, 4).T
    table = {SERIES: where[SERIES].array[first]} if SERIES in where else {}
    for column in where.columns.intersection(["line", "first_sample", "time", "time_s"]):
        moments = {"start": first, "raised": raised, "end": last}
        name = column.removeprefix("first_")
        table |= {f"{word}_{name}": where[column].array[at] for word, at in moments.items()}
    return pd.DataFrame(table).assign(rows=last - first + 1, diagnosis=names[label])


def _counts(truth: pd.Series, labels: Ints, model: Deployed) -> Counts | None:
    classes, normal = model.index.classes, model.index.normal
    places = ({} if normal is None else dict.fromkeys(NORMAL_NAMES, normal)) | places_of(classes)
    codes, values = pd.factorize(truth)
    meant = np.array([places.get(plain(spelled(value)), len(classes)) for value in values], int)
    if (meant == len(classes)).all():
        return None
    return confusion_of(meant[codes[codes >= 0]], labels[codes >= 0], len(classes) + 1)
