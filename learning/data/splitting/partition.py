"""Which channels and classes each platform has, and each client's share of each class."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from learning.data.dataset import Holder, Ints
from learning.data.settings import SourceSettings
from learning.inputs.errors import InputError, SettingError
from learning.inputs.names import (
    listed,
    natural_order,
    places_of,
    plain,
    positions,
    quoted,
    spellings,
    suggestion,
)
from learning.seeds import stream

MAX_CLASSES = 1000
NORMAL_NAMES = ("normal", "nominal")


def members(holders: Sequence[Holder]) -> dict[str, list[int]]:
    """The holders of each platform, with the platforms in order of first appearance."""
    found: dict[str, list[int]] = {}
    for index, holder in enumerate(holders):
        found.setdefault(holder.platform, []).append(index)
    return found


def ordered_classes(names: Sequence[str], named_normal: str | None) -> tuple[list[str], int | None]:
    """The distinct classes, normal first and then by name, and the place of the normal one."""
    classes = sorted(spellings(reversed(names)).values(), key=natural_order)
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"the labels name {len(classes):,} classes ({listed(classes)}), and the limit is "
            f"{MAX_CLASSES:,}; check that the label column holds classes, not measurements"
        )
    if named_normal is not None:
        [normal] = positions([named_normal], classes, "data.normal", "class")
    elif found := [place for place, name in enumerate(classes) if plain(name) in NORMAL_NAMES]:
        normal = found[0]
    else:
        return classes, None
    return [classes.pop(normal), *classes], 0


def numbered_classes(
    names: Sequence[str], codes: Ints, named_normal: str | None
) -> tuple[Ints, list[str], int | None]:
    """`ordered_classes`, after each row's place among them. `codes` index `names`."""
    classes, normal = ordered_classes(names, named_normal)
    places = places_of(classes)
    return np.array([places[plain(name)] for name in names])[codes], classes, normal


def platform_channels(
    settings: SourceSettings, platform: str, channels: Sequence[str]
) -> list[int]:
    """The platform's channels, as positions among those that the source offers it."""
    wanted = settings.channels.get(platform, channels)
    return positions(wanted, channels, f"data.channels.{platform}", "channel")


def named_channels(settings: SourceSettings) -> set[str]:
    """The plain names of the channels that the user has listed for some platform."""
    return {plain(name) for own in settings.channels.values() for name in own}


def platform_classes(
    settings: SourceSettings, platform: str, classes: Sequence[str], normal: int | None
) -> list[int]:
    """The platform's faults and the normal class, as positions among the source's classes."""
    wanted = settings.faults.get(platform, classes)
    faults = positions(wanted, classes, f"data.faults.{platform}", "fault")
    return sorted({*faults, *([] if normal is None else [normal])})


def refuse_partition_keys(settings: SourceSettings, because: str) -> None:
    """Refuse the keys that partition rows, where something else decides who holds them."""
    for key in ("faults_per_client", "dirichlet_alpha", "classes_by_group"):
        if getattr(settings, key):
            raise SettingError(f"data.{key}", f"{because}, so it cannot apply; set it to null")


def class_shares(
    settings: SourceSettings,
    holders: Sequence[Holder],
    classes_by_platform: Mapping[str, Sequence[int]],
    normal: int | None,
    seed: int,
    names: Sequence[str] = (),
) -> NDArray[np.float64]:
    """Each client's share of each class, as [holders, classes].

    A class's column sums to 1 over all clients, or to 0 if no platform has the class. Every fault
    of a platform is held by one of its clients, and the normal class is always divided evenly.
    `classes_by_group` finds its classes among `names`.
    """
    by_group = _classes_by_group(settings, holders, names)
    count = 1 + max(max(classes, default=0) for classes in classes_by_platform.values())
    shares = np.zeros((len(holders), max(count, 1 + (normal or 0))))
    for platform, clients in members(holders).items():
        faults = [index for index in classes_by_platform[platform] if index != normal]
        rng = stream(seed, "partition", platform)
        held = _held_faults(settings.faults_per_client, platform, len(clients), len(faults), rng)
        for fault, holds in zip(faults, held.T, strict=True):
            owners = np.array(clients)[holds]
            if by_group is not None and not len(owners := owners[by_group[owners, fault]]):
                raise SettingError(
                    "data.classes_by_group",
                    f"no client of platform {platform} holds the class {quoted(names[fault])}; "
                    f"give it to a group, or list only the others under data.faults.{platform}",
                )
            weights = np.ones(len(owners))
            if settings.dirichlet_alpha is not None:
                weights = len(owners) * rng.dirichlet(settings.dirichlet_alpha * weights)
            shares[owners, fault] = weights
    if normal is not None:
        shares[:, normal] = 1
    totals = shares.sum(axis=0)
    return np.asarray(shares / np.where(totals > 0, totals, 1))


def _classes_by_group(
    settings: SourceSettings, holders: Sequence[Holder], names: Sequence[str]
) -> NDArray[np.bool_] | None:
    """Which client may hold which class, or None if groups play no part."""
    if not settings.classes_by_group:
        return None
    if settings.faults_per_client:
        problem = "data.classes_by_group already says who holds which class; set one to null"
        raise SettingError("data.faults_per_client", problem)
    groups = [str(holder.group) for holder in holders]
    allowed = np.ones((len(holders), len(names)), bool)
    for group, wanted in settings.classes_by_group.items():
        key = f"data.classes_by_group.{group}"
        if group not in groups:
            raise SettingError(key, f"no client is in this group; {suggestion(group, groups)}")
        held = np.isin(np.arange(len(names)), positions(wanted, names, key, "class"))
        allowed[np.array(groups) == group] = held
    return allowed


def _held_faults(
    limits: tuple[int, int] | None,
    platform: str,
    clients: int,
    faults: int,
    rng: np.random.Generator,
) -> NDArray[np.bool_]:
    """Which client holds which fault. The faults' numbers of holders differ by at most one."""
    if limits is None or faults == 0:
        return np.ones((clients, faults), bool)
    fewest, most = limits[0], min(limits[1], faults)
    if fewest > faults:
        raise SettingError(
            "data.faults_per_client",
            f"platform {platform} has only {faults} fault(s), so no client can hold {fewest}; "
            "lower it, or set it to null",
        )
    if clients * most < faults:
        raise SettingError(
            "data.faults_per_client",
            f"{clients} client(s) of platform {platform} with {most} each cannot hold all of its "
            f"{faults} faults; raise it, add clients, or list fewer under data.faults",
        )
    counts = rng.integers(fewest, most + 1, size=clients)
    while counts.sum() < faults:
        counts[counts.argmin()] += 1
    held = np.zeros((clients, faults), bool)
    holders_so_far = np.zeros(faults)
    for client, count in enumerate(counts):
        least_held = np.argsort(holders_so_far + rng.random(faults))[:count]
        held[client, least_held] = True
        holders_so_far[least_held] += 1
    return held
