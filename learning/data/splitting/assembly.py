"""Gather rows that have their part and their client into a scaled data set."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import cast

import numpy as np
from numpy.typing import NDArray

from learning.data.audit.copies import repeat_notes
from learning.data.audit.twins import twin_caveats
from learning.data.cuts import groups, thin
from learning.data.dataset import ClientData, Dataset, Float32s, Holder, Ints, Labelled, Raw
from learning.data.features import Recipe
from learning.data.scaling import RawPlatform, scaled_dataset
from learning.data.settings import SourceSettings
from learning.data.splitting.partition import members
from learning.data.splitting.split import Part
from learning.inputs.errors import InputError, SettingError
from learning.inputs.names import listed, quoted
from learning.seeds import stream


@dataclass(frozen=True)
class Placement:
    """Where every row goes. The arrays have one entry for each row."""

    y: Ints
    part: NDArray[np.int8]
    client: Ints
    classes: Sequence[str]
    normal: int | None
    classes_by_platform: Mapping[str, Sequence[int]]
    channels_by_platform: Mapping[str, Sequence[str]]
    values: Callable[[Ints, str], Raw]
    """The raw values of some rows, as a platform reads them."""
    clients_own_rows: bool = False
    """Test and reference rows came from a client too, and belong to its platform."""
    fixed_test: bool = False
    """The data chose the test rows, so all are kept."""
    newcomers: Sequence[int] = ()
    """The clients whose training rows are all yet to come."""
    fewest_classes: int = 2
    window: int = 1
    recipe: Recipe | None = None
    condition: Ints | None = None
    client_conditions: Sequence[tuple[int, ...]] | None = None


def assemble(
    placed: Placement,
    settings: SourceSettings,
    holders: Sequence[Holder],
    seed: int,
    notes: Sequence[str],
) -> Dataset:
    """The data set, with `rows_per_client` applied, and without classes that no platform has."""
    used = sorted({label for labels in placed.classes_by_platform.values() for label in labels})
    if len(used) < placed.fewest_classes:
        names = listed(placed.classes[label] for label in used)
        raise InputError(f"the data hold only the class {names}; diagnosis needs two or more")
    renumbered = np.searchsorted(used, np.arange(len(placed.classes)))

    def take(rows: Ints, platform: str, share: float, *purpose: str) -> Labelled:
        if settings.rows_per_client is not None and share:
            most = round(settings.rows_per_client * share)
            rows = rows[thin(placed.y[rows], most, stream(seed, "thin", *purpose))]
        condition = None if placed.condition is None else placed.condition[rows]
        raw = cast("Float32s", placed.values(rows, platform))  # as it is once scaled
        return Labelled(raw, renumbered[placed.y[rows]], condition)

    parts = groups(placed.part, len(Part))
    train, validation = (
        [rows[own] for own in groups(placed.client[rows], len(holders))]
        for rows in (parts[Part.TRAIN], parts[Part.VALIDATION])
    )
    _check_clients(train, holders, placed, parts[Part.TEST])
    clients = [
        ClientData(
            name,
            platform,
            take(train[index], platform, settings.train_fraction, "train", name),
            take(validation[index], platform, settings.validation_fraction, "validation", name),
            placed.client_conditions[index] if placed.client_conditions else (),
        )
        for index, (name, platform, *_) in enumerate(holders)
    ]
    test = _by_platform(placed, parts[Part.TEST], holders)
    reference = _by_platform(placed, parts[Part.REFERENCE], holders)
    test_share = 0 if placed.fixed_test else settings.test_fraction
    platforms = {
        name: RawPlatform(
            tuple(placed.channels_by_platform[name]),
            take(test[name], name, len(own) * test_share, "test", name),
            take(reference[name], name, len(own) * settings.reference_fraction, "reference", name),
        )
        for name, own in members(holders).items()
    }
    if untested := [name for name, platform in platforms.items() if not len(platform.test)]:
        raise SettingError("data.test_rows", f"no test row is left for platform {untested[0]}")
    normal = used.index(placed.normal) if placed.normal in used else None
    if normal is None:
        notes = [
            *notes,
            "No class is the normal one (data.normal), so false alarms are not scored.",
        ]
    classes = [placed.classes[label] for label in used]
    notes = [*notes, *repeat_notes(classes, clients, platforms)]
    dataset = scaled_dataset(
        classes,
        normal,
        clients,
        platforms,
        notes=notes,
        window=placed.window,
        recipe=placed.recipe,
        scaling=settings.scaling,
    )
    return replace(dataset, caveats=tuple(twin_caveats(classes, clients, platforms)))


def check_classes(
    y: Ints, part: NDArray[np.int8], classes: Sequence[str], needed: Sequence[Part], rows: str
) -> None:
    """Refuse a class that is missing from a needed part. `rows` says what is being counted."""
    counts = np.bincount(y * len(Part) + part, minlength=len(classes) * len(Part))
    for name, own in zip(classes, counts.reshape(-1, len(Part)), strict=True):
        if own.any() and (lacking := [wanted for wanted in needed if not own[wanted]]):
            raise SettingError(
                "data.faults",
                f"the class {quoted(name)} is too small to split: its {own.sum()} {rows} leave no "
                f"{lacking[0].name.lower()} row; check the label's spelling, add data, or list "
                "only the other faults under data.faults",
            )


def _by_platform(placed: Placement, rows: Ints, holders: Sequence[Holder]) -> dict[str, Ints]:
    """Give test or reference rows to their client's platform, or in turn to those of the class."""
    if placed.clients_own_rows:
        client = placed.client[rows]
        return {name: rows[np.isin(client, own)] for name, own in members(holders).items()}
    given = {platform: [rows[:0]] for platform in placed.classes_by_platform}
    for label, own in enumerate(groups(placed.y[rows], len(placed.classes))):
        takers = [name for name, labels in placed.classes_by_platform.items() if label in labels]
        for turn, platform in enumerate(takers if len(own) else []):
            given[platform].append(rows[own[turn % len(own) :: len(takers)]])
    return {platform: np.sort(np.concatenate(pieces)) for platform, pieces in given.items()}


def _check_clients(
    train: Sequence[Ints], holders: Sequence[Holder], placed: Placement, test: Ints
) -> None:
    """Each client needs training rows, but for a newcomer, or one whose rows are all test rows."""
    idle = np.array([not len(rows) for rows in train])
    if placed.clients_own_rows and placed.fixed_test and idle.any():
        held_out = np.bincount(placed.client[test], minlength=len(holders)) > 0
        for own in members(holders).values():
            idle[own] &= ~held_out[own] | idle[own].all()
    idle[list(placed.newcomers)] = False
    if empty := [holder.name for holder in compress(holders, idle)]:
        raise InputError(
            f"no training rows are left for {listed(empty)}; add rows, use fewer clients, or "
            "divide them more evenly (data.dirichlet_alpha, data.faults_per_client)"
        )
