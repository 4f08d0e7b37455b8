"""The housekeeping channels of each type, read from the control loop."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from learning.data.dataset import Float32s
from learning.data.features import moments
from learning.data.sources.adcs.design import ARCSEC, DEGREE, RPM, SMALL, Design
from learning.data.sources.adcs.loop import ONSET_STEP, STEPS, Loop

KEPT_STEPS = range(2 * ONSET_STEP, STEPS, 12)
"""Neighbouring samples are near copies, so one in twelve is kept, once a fault has had 30 s."""
CACHED_EPISODES = 16
TACHOMETER_NOISE_RPM = 1.0
CURRENT_NOISE = 0.005
"""As a share of the largest current."""


class Word(NamedTuple):
    """One kind of reading, for each axis or unit that has it."""

    names: list[str]
    limit: float
    """A telemetry word has a finite range, and saturates beyond it."""


def _words(design: Design) -> Iterator[Word]:
    def each(pattern: str, units: int) -> list[str]:
        return [pattern.format(unit + 1) for unit in range(units)]

    tracker_names = [
        f"tracker_{unit + 1}_innovation_{axis}_arcsec"
        for unit in range(design.trackers)
        for axis in "xyz"
    ]
    yield Word([f"attitude_error_{axis}_deg" for axis in "xyz"], 2)
    yield Word([f"rate_{axis}_deg_s" for axis in "xyz"], 2)
    yield Word(["commanded_rate_deg_s"], 2)
    yield Word(tracker_names, 30 * design.tracker_noise_arcsec)
    yield Word(each("gyro_{}_residual_deg_h", design.gyros), 30 * design.gyro_noise_deg_h)
    yield Word(each("wheel_{}_speed_rpm", design.wheels), np.inf)
    yield Word(each("wheel_{}_command_nm", design.wheels), np.inf)
    yield Word(each("wheel_{}_current_a", design.wheels), np.inf)


def _readings(loop: Loop, rng: np.random.Generator) -> Float32s:
    """[channels, episodes], in the order of `_words`."""
    design = loop.design
    speed_noise, current_noise = rng.standard_normal((2, *loop.drive_nm.shape), dtype=np.float32)
    drive_nm = loop.drive_nm + CURRENT_NOISE * design.max_torque_nm * current_noise
    return np.vstack(
        [
            loop.attitude_estimate_rad / DEGREE,
            loop.rate_estimate_rad_s / DEGREE,
            np.linalg.norm(loop.rate_command_rad_s, axis=0) / DEGREE,
            *loop.innovation_rad / ARCSEC,
            (loop.gyro_rad_s - design.gyro_axes @ loop.rate_estimate_rad_s) / ARCSEC,
            loop.wheel_speed_rad_s / RPM + TACHOMETER_NOISE_RPM * speed_noise,
            loop.command_nm,
            drive_nm / design.torque_constant_nm_a,
        ]
    )


def _names(design: Design) -> list[str]:
    return [name for word in _words(design) for name in word.names]


def channels(design: Design) -> tuple[str, ...]:
    """The small type's channels come first, so that padding its rows keeps like with like."""
    return tuple(dict.fromkeys(_names(SMALL) + _names(design)))


class Recorder(NamedTuple):
    """What a platform keeps of its telemetry."""

    design: Design
    columns: Sequence[int]
    """Places among the type's `channels`."""
    history: int = 1

    def record(
        self, loop: Loop, steps: Iterator[int], kept: range, rng: np.random.Generator
    ) -> Float32s:
        """Fly whole episodes, and give their raw rows as [episodes, kept steps, values]."""
        design = self.design
        limits = np.array([[word.limit] for word in _words(design) for _ in word.names], np.float32)
        order = [_names(design).index(channels(design)[column]) for column in self.columns]
        read = kept if self.history == 1 else range(max(0, kept[0] - self.history + 1), STEPS)
        episodes = len(loop.flight.period_s)
        series = np.empty((len(read), len(order), episodes), np.float32)
        for step in steps:
            if step in read:
                series[read.index(step)] = _readings(loop, rng).clip(-limits, limits)[order]
        if self.history > 1:
            rows = np.array(kept) - read.start
            few = np.split(series, range(CACHED_EPISODES, episodes, CACHED_EPISODES), axis=2)
            pieces = [moments(own.copy(), rows, rows + 1, self.history) for own in few]
            series = np.concatenate(pieces, axis=2, dtype=np.float32)
        return series.transpose(2, 0, 1)
