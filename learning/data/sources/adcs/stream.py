"""Telemetry on the clock: consecutive episodes, flown side by side a chunk at a time."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from learning.data.dataset import Float32s, Holder, Ints, Scaler
from learning.data.features import Features
from learning.data.live import Chunk, Event
from learning.data.roster import Roster
from learning.data.scaling import model_inputs
from learning.data.settings import AdcsSettings
from learning.data.sources.adcs.episodes import Satellites, draw_flights
from learning.data.sources.adcs.faults import HEALTHY, with_faults
from learning.data.sources.adcs.loop import STEP_S, STEPS, Loop
from learning.data.sources.adcs.sampling import BATCH_EPISODES_WITH_HISTORY
from learning.data.sources.adcs.telemetry import KEPT_STEPS, Recorder
from learning.inputs.errors import SettingError
from learning.inputs.names import positions
from learning.seeds import stream
from learning.units import DAY_S, HOUR_S

STREAMED_STEPS = KEPT_STEPS[::2]
"""As in the archive, an episode's first minute only lets the loop settle and fills the history."""
EPISODE_STEPS = STEPS - STREAMED_STEPS.start
EPISODE_S = EPISODE_STEPS * STEP_S
ROW_PERIOD_S = STREAMED_STEPS.step * STEP_S
YOUNGEST_LABELLED_S = 30
"""The archive, too, has no rows of a younger fault."""
NORMAL_ROWS_FOR_A_LABEL = 61
"""One more than three episodes have, so that the labelled row moves through the episode."""
MOST_EPISODES_IN_A_CHUNK = 30


class Scripted(NamedTuple):
    """An entry of `data.events`, in whole episodes."""

    client: int
    fault: str
    first: int
    end: int


def script(
    settings: AdcsSettings, holders: Sequence[Holder], faults: Mapping[str, Sequence[str]]
) -> list[Scripted]:
    """`faults` are each platform's."""
    roster, events = Roster(holders), list[Scripted]()
    for number, event in enumerate(settings.events):
        key = f"data.events.{number}"
        [client] = roster.of_names([event.node], f"{key}.node")
        own = faults[holders[client].platform]
        [place] = positions([event.fault], own, f"{key}.fault", f"fault of {event.node} called")
        first = _episodes(event.start_h)
        end = first + max(1, _episodes(event.duration_h or 0))
        if any(e.client == client and e.first < end and first < e.end for e in events):
            raise SettingError(
                f"{key}.start_h",
                f"{event.node} has another event then, and can have one fault at a time; events "
                f"take whole episodes of {EPISODE_S:g} s",
            )
        events.append(Scripted(client, own[place], first, end))
    return events


def _episodes(hours: float) -> int:
    return math.ceil(round(hours * HOUR_S / EPISODE_S, 6))


@dataclass(frozen=True)
class StreamedPlatform:
    name: str
    clients: Sequence[int]
    satellites: Satellites
    recorder: Recorder
    states: Mapping[str, int]
    """Each of its faults' place among those of its type."""
    features: Features | None
    scaler: Scaler


class _Schedule(NamedTuple):
    """What strikes a platform's satellites during one chunk, as [satellites, episodes]."""

    label: Ints
    size: NDArray[np.float64]
    """From 0 to 1, within the fault's range."""
    first: Ints
    """The episode in which the event began. A normal episode is an event of its own."""
    end: Ints


class AdcsStream:
    """A `Live`. Luck is drawn by the chunk, and never depends on which faults strike."""

    row_period_s = ROW_PERIOD_S

    def __init__(
        self,
        settings: AdcsSettings,
        platforms: Sequence[StreamedPlatform],
        scripted: Sequence[Scripted],
        classes: Sequence[str],
        seed: int,
    ) -> None:
        self._settings, self._platforms, self._scripted = settings, platforms, scripted
        self._classes, self._seed = classes, seed
        widest = max(len(platform.clients) for platform in platforms)
        self._episodes = min(MOST_EPISODES_IN_A_CHUNK, -(-BATCH_EPISODES_WITH_HISTORY // widest))
        self.span_s = self._episodes * EPISODE_S
        self.new_classes = tuple(range(len(classes) - settings.spare_classes, len(classes)))

    def chunk(self, number: int) -> list[Chunk]:
        each = len(STREAMED_STEPS)
        row = number * self._episodes * each + np.arange(self._episodes * each)
        time_s, chunks = row.astype(float) * ROW_PERIOD_S, {}
        for platform in self._platforms:
            plan = self._schedule(platform, number)
            y, first, end = (a.repeat(each, axis=1) for a in (plan.label, plan.first, plan.end))
            is_ripe = time_s >= first * EPISODE_S + YOUNGEST_LABELLED_S
            is_labelled = np.where(y > 0, is_ripe, row % NORMAL_ROWS_FOR_A_LABEL == 0)
            label_s = np.where(is_labelled, self._labelled_s(end), np.inf)
            x = self._fly(platform, plan, number)
            for place, client in enumerate(platform.clients):
                chunks[client] = Chunk(time_s, x[place], y[place], label_s[place])
        return [chunks[client] for client in range(len(chunks))]

    def events(self, until_s: float) -> list[Event]:
        found = set[Event]()
        for number in range(math.ceil(until_s / self.span_s)):
            for platform in self._platforms:
                label, _, first, end = self._schedule(platform, number)
                struck = np.nonzero((label > 0) & (first * EPISODE_S < until_s))
                columns = (
                    np.take(platform.clients, struck[0]),
                    label[struck],
                    first[struck] * EPISODE_S,
                    end[struck] * EPISODE_S,
                    self._labelled_s(end[struck]),
                )
                found.update(map(Event, *(column.tolist() for column in columns)))
        return sorted(found, key=lambda event: (event.start_s, event.client))

    def _labelled_s(self, end: Ints) -> NDArray[np.float64]:
        return end * EPISODE_S + self._settings.label_delay_h * HOUR_S

    def _schedule(self, platform: StreamedPlatform, number: int) -> _Schedule:
        episode = number * self._episodes + np.arange(self._episodes)
        shape = len(platform.clients), self._episodes
        luck, choice, size = stream(self._seed, "events", platform.name, number).random((3, *shape))
        labels = map(self._classes.index, platform.states)
        known = np.array([label for label in labels if label not in self.new_classes] or [0])
        is_struck = luck < self._settings.events_per_day * EPISODE_S / DAY_S
        label = known[(choice * len(known)).astype(int)] * is_struck
        first = np.tile(episode, (shape[0], 1))
        plan = _Schedule(label, size, first, first + 1)
        for event in self._scripted:
            during = (event.first <= episode) & (episode < event.end)
            if during.any() and event.client in platform.clients:
                at = platform.clients.index(event.client), during
                plan.label[at] = self._classes.index(event.fault)
                plan.size[at] = stream(self._seed, "size", event.client, event.first).random()
                plan.first[at], plan.end[at] = event.first, event.end
        return plan

    def _fly(self, platform: StreamedPlatform, plan: _Schedule, number: int) -> Float32s:
        """Scaled rows, as [satellites, rows, values]."""
        design, rng = platform.recorder.design, stream(self._seed, "live", platform.name, number)
        satellite, episode = np.indices(plan.label.shape).reshape(2, -1)
        states = np.array([platform.states.get(name, HEALTHY) for name in self._classes])
        state, size = states[plan.label.ravel()], plan.size.ravel()
        age = number * self._episodes + episode - plan.first.ravel()
        onset_step = STREAMED_STEPS.start - age * EPISODE_STEPS
        parts = []
        batches = max(1, len(state) // BATCH_EPISODES_WITH_HISTORY)
        for batch in np.array_split(np.arange(len(state)), batches):
            healthy = platform.satellites.hardware.take(satellite[batch])
            faulty = with_faults(design, healthy, state[batch], size[batch])
            flights = draw_flights(design, platform.satellites.agility_rad_s[satellite[batch]], rng)
            loop = Loop(design, healthy, flights)
            steps = loop.run(healthy, faulty, rng, onset_step[batch])
            raw = np.concatenate(platform.recorder.record(loop, steps, STREAMED_STEPS, rng))
            parts.append(model_inputs(raw, platform.features, platform.scaler))
        return np.concatenate(parts).reshape(len(platform.clients), -1, parts[0].shape[1])
