"""Over random tables: noise is refused or scores about chance, and a true sign is never lost."""

import numpy as np
import pandas as pd
from hypothesis import event, given, settings
from hypothesis import strategies as st

from learning.inputs.errors import InputError
from tests.data.builders import load_frame

EVENTS = 40
"""Of the fault. About 12 are tested, so chance alone moves a balanced accuracy by under 0.1."""


def nearest_neighbour_score(dataset):
    """The balanced accuracy of the classifier that gains most from a leak."""
    x, y = (np.concatenate([getattr(c.train, own) for c in dataset.clients]) for own in "xy")
    test = dataset.platforms["bus"].test
    right = y[((x * x).sum(axis=1) - 2 * test.x @ x.T).argmin(axis=1)] == test.y
    return np.mean([right[test.y == label].mean() for label in np.unique(test.y)])


def labels(rng, late):
    """Events of 8 to 15 rows. Late ones crowd the table's end, so that a clock tells the class."""
    lengths = rng.integers(8, 16, 2 * EVENTS)
    lengths[0] += 600 * late
    return np.repeat(np.tile([0, 1], EVENTS), lengths)


def noise(rng, rows, memory):
    """Channels in which a row shares most of its noise with its `memory` nearest neighbours."""
    sums = rng.normal(size=(rows + memory, 8)).cumsum(axis=0)
    return pd.DataFrame(sums[memory:] - sums[:-memory]).add_prefix("c")


LEAKS = {
    "clock": lambda rng, y: 7e8 + np.arange(len(y)) * 0.25,
    "clock with repeats": lambda rng, y: rng.integers(0, 30, len(y)).cumsum(),
    "coarse clock": lambda rng, y: np.arange(len(y)) // rng.integers(2, 300),
    "countdown": lambda rng, y: -rng.random(len(y)).cumsum(),
    "wrapping counter": lambda rng, y: np.arange(len(y)) % rng.integers(200, 2000),
    "clock with jitter": lambda rng, y: rng.normal(np.arange(len(y)), rng.uniform(1, 5)),
    "frames out of order": lambda rng, y: np.argsort(rng.normal(np.arange(len(y)), 2)),
    "clock with dropouts": lambda rng, y: np.arange(len(y)) * (rng.random(len(y)) > 0.2),
    "severity": lambda rng, y: y * rng.integers(1, 6, len(y)),
    "code set halfway": lambda rng, y: y * np.roll(y, 4),
    "code": lambda rng, y: y * rng.integers(1, 500),
    "late code": lambda rng, y: np.roll(y, 1) + 0.5,
    "event number": lambda rng, y: y * np.cumsum(np.diff(y, prepend=0) > 0),
}


@settings(max_examples=80)
@given(
    st.integers(0, 10_000),
    st.sets(st.sampled_from(sorted(LEAKS)), max_size=2),
    st.sampled_from([None, "turns", "column", "shuffled"]),
    st.booleans(),
    st.sampled_from([None, "exact", "rounded"]),
)
def test_noise_is_refused_or_scores_about_chance(
    tmp_path_factory, seed, leaks, mixing, late, copied
):
    rng = np.random.default_rng(seed)

    def satellite(number):
        y = labels(rng, late)
        extra = {f"x{i}": LEAKS[leak](rng, y) for i, leak in enumerate(sorted(leaks))}
        # Copies are learnt by heart even without alike neighbours; interleaving needs them.
        table = noise(rng, len(y), 4 if mixing else 1).assign(**extra, unit=f"u{number}")
        return table.assign(fault=np.array(["normal", "leak"])[y])

    table = satellite(0)
    if mixing == "shuffled":
        table = table.sample(frac=1, random_state=seed)
    elif mixing:
        table = pd.concat([table, satellite(1)])
        jitter = rng.random(len(table)) * (mixing == "column")
        table = table.iloc[np.argsort(table.index + jitter, kind="stable")]
    if mixing == "turns":
        table = table.assign(unit="unknown")
    if copied:
        table = pd.concat([table, table if copied == "exact" else table.round(2)])
    try:
        dataset = load_frame(tmp_path_factory.getbasetemp(), table, ignore="unit")
    except InputError:
        event("refused")
        if not leaks and mixing != "shuffled":
            raise
    else:
        is_warned = copied == "rounded" and dataset.caveats
        assert is_warned or nearest_neighbour_score(dataset) < 0.65


def since_onset(y):
    """1, 2, 3 and so on within each event, and 0 outside."""
    total = np.cumsum(y)
    return total - np.maximum.accumulate(np.where(y == 0, total, 0))


SIGNS = {
    "count": lambda rng, y: since_onset(y),
    "random count": lambda rng, y: y * (1 + rng.poisson(4, len(y))),
    "drift": lambda rng, y: 20 + since_onset(y) * rng.uniform(0.1, 3),
    "falling drift": lambda rng, y: rng.normal(0, 0.02, len(y)) * (1 - y) - since_onset(y),
    "noisy drift": lambda rng, y: since_onset(y) + rng.normal(0, 0.05, len(y)),
    "step": lambda rng, y: 28 - y + rng.normal(0, 0.05, len(y)),
    "step to zero": lambda rng, y: (1 - y) * rng.normal(28, 0.05, len(y)),
}


@settings(max_examples=40)
@given(st.integers(0, 10_000), st.sampled_from(sorted(SIGNS)), st.booleans(), st.booleans())
def test_a_drift_a_step_or_a_count_is_never_lost(tmp_path_factory, seed, sign, late, counted):
    rng = np.random.default_rng(seed)
    y = labels(rng, late)
    table = pd.DataFrame({"sign": SIGNS[sign](rng, y), "fault": np.array(["normal", "leak"])[y]})
    if counted:
        table["frame"] = np.arange(len(y))
    dataset = load_frame(tmp_path_factory.getbasetemp(), table)
    assert dataset.platforms["bus"].channels == ("sign",)
    assert nearest_neighbour_score(dataset) > 0.97


DOUBTFUL_SIGNS = {
    "errors": lambda rng, y: rng.poisson(rng.uniform(0.1, 2) + 8 * y).cumsum(),
    "packets": lambda rng, y: (1 + y * rng.integers(1, 50)).cumsum(),
    "Id": lambda rng, y: rng.integers(190, 210, len(y)) + 100 * y,
    "time_ms": lambda rng, y: rng.normal(20 + 8 * y),
}


@settings(max_examples=25)
@given(st.integers(0, 10_000), st.sampled_from(sorted(DOUBTFUL_SIGNS)), st.booleans())
def test_a_sign_that_looks_like_a_clock_is_kept_or_refused(tmp_path_factory, seed, name, late):
    rng = np.random.default_rng(seed)
    y = labels(rng, late)
    table = noise(rng, len(y), 1).assign(**{name: DOUBTFUL_SIGNS[name](rng, y)}, fault=y)
    try:
        outcome = load_frame(tmp_path_factory.getbasetemp(), table).platforms["bus"].channels
    except InputError as error:
        outcome = str(error).split("'")
    assert name in outcome
