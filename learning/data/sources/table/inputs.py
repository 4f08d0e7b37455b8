"""Choose the columns of the tables that each platform reads, and gather their values."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from learning.data.audit.channels import passed_over, passed_over_notes
from learning.data.audit.timeline import Timeline
from learning.data.columns import matrix, refuse_text
from learning.data.dataset import Holder, Ints, Raw
from learning.data.settings import TableSettings
from learning.data.sources.table.roles import InputFile
from learning.data.splitting.partition import members, platform_channels
from learning.inputs.errors import InputError
from learning.inputs.names import listed, plain
from learning.inputs.tables import cell_error, numbers_or_gaps


def choose_inputs(
    files: Sequence[InputFile],
    settings: TableSettings,
    holders: Sequence[Holder],
    timeline: Timeline,
    client: Ints | None,
) -> tuple[dict[str, list[str]], list[str]]:
    """Each platform's input columns, and a note on those that were passed over.

    `client` has an entry for each row of the timeline.
    """
    by_platform: dict[str, list[InputFile]] = {platform: [] for platform in members(holders)}
    for file in files:
        for platform in _platforms_of(file, holders):
            by_platform[platform].append(file)
    inputs, reasons = {}, dict[str, str]()
    for platform, own in by_platform.items():
        free = {key: column for file in own for key, column in file.free.items()}
        if platform not in settings.channels:
            for key in list(free):
                declared = [file.suspects.get(key, "") for file in own if key in file.free]
                if all(declared):
                    reasons[free.pop(key)] = declared[0]
            rows = timeline
            if client is not None and len(by_platform) > 1:
                at = np.isin(client, members(holders)[platform])
                rows = Timeline(timeline.rows[at], timeline.y[at], timeline.series[at])
            clocks = passed_over(_columns(files, own, free), rows)
            free = {key: column for key, column in free.items() if column not in clocks}
            reasons |= clocks
        offered = list(free.values())
        inputs[platform] = [offered[i] for i in platform_channels(settings, platform, offered)]
        if not inputs[platform]:
            raise InputError(f"{own[0].path}: no column is left as an input; add a channel")
        for file in own:
            if lacking := [name for name in inputs[platform] if plain(name) not in file.free]:
                raise InputError(
                    f"{file.path}: lacks the columns {listed(lacking)}, which other files of "
                    f"platform {platform} have; add them, or list them under data.ignore"
                )
    return inputs, passed_over_notes(reasons)


def input_values(
    files: Sequence[InputFile],
    channels: Sequence[str],
    inputs: Mapping[str, Sequence[str]],
    holders: Sequence[Holder],
    settings: TableSettings,
) -> tuple[Raw, NDArray[np.bool_]]:
    """The tables' values end to end, and which rows have every value that their platform reads."""
    values = [_values(file, channels, inputs, holders, settings) for file in files]
    x = np.concatenate([x for x, _ in values]) if len(values) > 1 else values[0][0]
    return x, np.concatenate([whole for _, whole in values])


def _columns(
    files: Sequence[InputFile], own: Sequence[InputFile], free: Mapping[str, str]
) -> Iterator[tuple[str, Raw]]:
    """Each free column through all tables, with gaps for those that are not a platform's own."""
    for file in own:
        refuse_text(file.table, [file.free[key] for key in free if key in file.free], file.path)
    read = set(map(id, own))
    for key, name in free.items():
        pieces = [
            numbers_or_gaps(file.table, file.free[key], file.path)
            if id(file) in read and key in file.free
            else np.full(len(file.table), np.nan, np.float32)
            for file in files
        ]
        yield name, np.concatenate(pieces) if len(pieces) > 1 else pieces[0]


def _platforms_of(file: InputFile, holders: Sequence[Holder]) -> list[str]:
    present = range(len(holders)) if file.client is None else np.unique(file.client).tolist()
    return list(dict.fromkeys(holders[index].platform for index in present))


def _values(
    file: InputFile,
    channels: Sequence[str],
    inputs: Mapping[str, Sequence[str]],
    holders: Sequence[Holder],
    settings: TableSettings,
) -> tuple[Raw, NDArray[np.bool_]]:
    """A table's values, and which rows have every value that their platform reads."""
    read = {name: set(map(plain, inputs[name])) for name in _platforms_of(file, holders)}
    needed = set[str]().union(*read.values())
    keys = [plain(name) for name in channels]
    columns = [file.free[key] if key in needed else None for key in keys]
    refuse_text(file.table, [column for column in columns if column], file.path)
    x = matrix(file.table, columns, file.path)
    gaps = ~np.isfinite(x)
    if not gaps.any():
        return x, np.ones(len(x), bool)
    if file.client is not None:
        reads = {name: [key in own for key in keys] for name, own in read.items()}
        unread = [False] * len(keys)
        gaps &= np.array([reads.get(holder.platform, unread) for holder in holders])[file.client]
    if settings.missing == "refuse" and gaps.any():
        place = int(gaps.any(axis=0).argmax())
        remedy = (
            "enter a finite number, list the column under data.ignore, or set data.missing: drop"
        )
        raise cell_error(file.table, str(columns[place]), file.path, gaps[:, place], remedy)
    return x, np.asarray(~gaps.any(axis=1))
