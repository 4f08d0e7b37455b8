"""Read a manifest's recordings, audit their signals, and join them end to end at one rate."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from learning.data.audit.channels import passed_over
from learning.data.audit.timeline import Timeline
from learning.data.audit.undeclared_fills import refuse_fills
from learning.data.dataset import Caveat, Ints, Raw
from learning.data.files import file_notes
from learning.data.settings import RecordingsSettings
from learning.data.sources.recordings import signals
from learning.data.sources.recordings.manifest import Entry
from learning.data.splitting.partition import named_channels
from learning.inputs.errors import InputError, SettingError
from learning.inputs.names import plain, positions
from learning.inputs.tables import check_size


@dataclass(frozen=True)
class JoinedSignal:
    """All recordings end to end at one rate, in slots that each have room for a window.

    Slots are what is split. Windows are then cut from runs of slots that went the same way.
    """

    samples: Raw
    signals: tuple[str, ...]
    slot_samples: int
    guard: int
    """Samples left out at each end of a run, because resampling mixed them with others."""
    slot_recording: Ints
    passed_over: Mapping[str, str]
    """The signals that are no inputs unless they are asked for, with what they are."""
    repeated: Sequence[int]
    """The recordings that are copies of earlier ones, and have no slots."""
    notes: tuple[str, ...]


def common_rate(settings: RecordingsSettings, entries: Sequence[Entry]) -> float | None:
    rates = sorted({entry.sample_rate_hz for entry in entries if entry.sample_rate_hz})
    if settings.sample_rate_hz and not rates:
        raise SettingError(
            "data.sample_rate_hz",
            f"{settings.file} does not state the recordings' rates; add the column sample_rate_hz",
        )
    if not settings.sample_rate_hz and len(rates) > 1:
        raise SettingError(
            "data.sample_rate_hz",
            f"the recordings' rates run from {rates[0]:g} to {rates[-1]:g} Hz, and a rate could "
            "give its class away; set the rate to which all are resampled",
        )
    return settings.sample_rate_hz or next(iter(rates), None)


def rate_notes(entries: Sequence[Entry], rate_hz: float | None, window: int) -> Iterator[str]:
    """Say so if recordings are resampled upwards, which shortens a window and adds nothing."""
    lowest = min((entry.sample_rate_hz for entry in entries if entry.sample_rate_hz), default=0)
    if rate_hz and 0 < lowest < rate_hz:
        yield (
            f"Recordings at {lowest:g} Hz are resampled up to {rate_hz:g} Hz, so a window of "
            f"{window} spans only {window * lowest / rate_hz:.0f} of their samples. "
            f"Set data.sample_rate_hz to {lowest:g}."
        )


def rate_caveats(entries: Sequence[Entry], rate_hz: float | None) -> Iterator[Caveat]:
    """Resampling upwards leaves the top of the band empty, and so does not hide a file's rate."""
    kept: dict[str, set[float]] = {}
    for entry in entries:
        if rate_hz and entry.sample_rate_hz:
            kept.setdefault(entry.label, set()).add(min(entry.sample_rate_hz, rate_hz))
    if len(set(map(frozenset, kept.values()))) > 1:
        lowest = min(map(min, kept.values()))
        yield Caveat(
            "class and sample rate coincide",
            f"The classes were recorded at different rates, and only some hold anything above "
            f"{lowest / 2:g} Hz, so a model can score by recognising the rate, and not the fault.",
        )


def read_joined(
    settings: RecordingsSettings,
    entries: Sequence[Entry],
    rate_hz: float | None,
    labels: Ints,
    normal: int | None,
    audited: bool,
) -> JoinedSignal:
    """`labels` are the entries' classes. `audited`: some platform has not listed its signals."""
    ratios = [signals.resampling_ratio(e.sample_rate_hz, rate_hz, e.file) for e in entries]
    guard = max(map(signals.filter_reach, ratios))
    slot_samples = settings.window + 2 * guard
    names, recorded, notes = _read(settings, entries, [float(ratio) for ratio in ratios])
    unused = _audit(settings, names, recorded, labels, normal, audited)
    pieces, repeated, seen = [], [], set[tuple[str, bytes]]()
    for place, (entry, ratio, raw) in enumerate(zip(entries, ratios, recorded, strict=True)):
        samples = signals.resample(raw, ratio, entry.file)
        if len(samples) < slot_samples:
            raise InputError(
                f"{settings.file}:{entry.line}: {entry.file.name} gives {len(samples)} samples, "
                f"and one window needs {slot_samples}; remove it, or shorten data.window"
            )
        inputs = raw.compress([name not in unused for name in names], axis=1)
        content = entry.label, hashlib.sha256(inputs.tobytes()).digest()
        if content in seen and inputs.size:
            repeated.append(place)
            samples = samples[:0]
        seen.add(content)
        pieces.append(samples[: len(samples) - len(samples) % slot_samples])
    recording = np.repeat(np.arange(len(pieces)), [len(piece) // slot_samples for piece in pieces])
    joined = np.concatenate(pieces)
    return JoinedSignal(joined, names, slot_samples, guard, recording, unused, repeated, notes)


def _read(
    settings: RecordingsSettings, entries: Sequence[Entry], ratios: Sequence[float]
) -> tuple[tuple[str, ...], list[Raw], tuple[str, ...]]:
    """The signals' names, each recording's samples at its own rate, and notes on the files."""
    names: tuple[str, ...] = ()
    overlap = max(1, settings.window / (settings.stride or settings.window))
    recorded: list[Raw] = []
    values, notes = 0.0, {}
    for entry, ratio in zip(entries, ratios, strict=True):
        signal = signals.read_signal(entry.file, entry.variables, settings)
        notes[entry.file] = signal.notes
        names = names or signal.names or signals.numbered_signals(signal.samples.shape[1])
        if signal.samples.shape[1] > len(names):
            raise InputError(
                f"{settings.file}:{entry.line}: {entry.file.name} has more channels than the "
                f"{len(names)} of the first recording; name the right ones as the `variable`"
            )
        recorded.append(signal.ordered_as(names, entry.file))
        values += recorded[-1].size * max(1, ratio * overlap)
        check_size(values, settings.file, "list fewer files, or raise data.stride")
    return names, recorded, tuple(file_notes(notes))


def _audit(
    settings: RecordingsSettings,
    names: Sequence[str],
    recorded: Sequence[Raw],
    labels: Ints,
    normal: int | None,
    audited: bool,
) -> dict[str, str]:
    """The signals that are passed over. They are judged before resampling, which blurs a clock."""
    ignored = positions(settings.ignore, names, "data.ignore", "signal")
    unused = {names[place]: "under data.ignore" for place in ignored}
    x = np.concatenate(recorded)
    series = np.repeat(np.arange(len(recorded)), [len(own) for own in recorded])
    y = labels[series]
    # The only signal of a recording is what was measured.
    if audited and len(names) > 1:
        columns = ((name, x[:, place]) for place, name in enumerate(names) if name not in unused)
        unused |= passed_over(columns, Timeline(np.arange(len(x)), y, series, series_are_cut=True))
    named = named_channels(settings)
    read = [
        p
        for p, name in enumerate(names)
        if plain(name) in named or (audited and name not in unused)
    ]
    if read:
        refuse_fills(x[:, read], [names[place] for place in read], y, normal, named)
    return unused
