"""The relay's books for one platform in `sketch`: what came in, what goes out, and to whom."""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from learning import HEADER_BYTES, NUMBER_BYTES, Mission, Peer, Process, SettingError
from learning.methods.sketch.forms import Form
from learning.methods.sketch.summaries import Summary, afforded, least_bytes, merge

UPLOAD_SHARE = 0.2
UPLOAD_HEADER_BYTES = 2 * HEADER_BYTES
LESSON_BYTES = 2 * (HEADER_BYTES + NUMBER_BYTES)
"""An empty lesson and its receipt."""
ENTRY_BYTES = NUMBER_BYTES + 2 * LESSON_BYTES
"""An entry's number, a lesson to carry it, and an empty one to have the training finished."""
INSTALMENT = 0.25
"""Share of a class's bytes that is worth an early download."""


class Budget(NamedTuple):
    """One client's bytes, divided so that all its messages together cannot exceed them."""

    upload_bytes: int
    """For all its summaries."""
    class_bytes: int
    """For all that it downloads about one class."""

    @classmethod
    def of(cls, mission: Mission, platform: str, budget_bytes: int) -> "Budget":
        classes, width = len(mission.platform_classes[platform]), mission.networks[platform].inputs
        fixed = UPLOAD_HEADER_BYTES + LESSON_BYTES
        needed = 2 * classes * (least_bytes(width) + ENTRY_BYTES) + fixed
        if budget_bytes < needed:
            problem = (
                f"too small for the {classes} classes and {width:,} channels of {platform}; "
                f"set it to {-(-needed // 1000)} or more"
            )
            raise SettingError("methods.sketch.budget_kb", problem)
        upload = max(int(UPLOAD_SHARE * budget_bytes), classes * least_bytes(width))
        return cls(upload, (budget_bytes - upload - fixed) // classes)


class Entry(NamedTuple):
    """A merged summary. Entries add to each other, and the number makes a repeat harmless."""

    number: int
    summary: Summary


class Lesson(NamedTuple):
    entries: tuple[Entry, ...]
    thorough: bool
    """Whether no more is expected soon, so that training in full is worth its time."""


@dataclass
class _Reader:
    """What the relay knows of one client."""

    classes: set[int] = field(default_factory=set)
    entries: set[int] = field(default_factory=set)
    trained_thoroughly: bool = False


class SummaryStore:
    """Each summary is merged once, into an entry that every client of the platform can use."""

    def __init__(self, clients: Iterable[Peer], class_bytes: int) -> None:
        self.uploads: dict[tuple[Peer, int], Summary] = {}
        self._readers = {client: _Reader() for client in clients}
        self.awaited = set(self._readers)
        """The clients that may still send summaries."""
        self._class_bytes = class_bytes
        self._unmerged: dict[int, list[Peer]] = defaultdict(list)
        self._spent_bytes: Counter[int] = Counter()
        self._entries: list[Entry] = []
        self._up_to_date = False

    def take(self, client: Peer, summaries: Iterable[Summary]) -> None:
        for summary in summaries:
            if (client, summary.label) not in self.uploads:
                self.uploads[client, summary.label] = summary
                self._readers[client].classes.add(summary.label)
                self._unmerged[summary.label].append(client)
                self._up_to_date = False

    def stop_awaiting(self, client: Peer) -> None:
        """This releases its share of the bytes, so what had to wait may now fit."""
        self.awaited.discard(client)
        self._up_to_date &= not any(self._unmerged.values())

    def publish(self, everything: bool) -> Process[bool]:
        """Merge what is worth a download, or everything that fits. Gives whether there is news."""
        if self._up_to_date:
            return False
        before = len(self._entries)
        for label in sorted(self._unmerged):
            yield from self._publish_class(label, self._allowance_bytes(label, everything))
        self._up_to_date = everything
        return everything or len(self._entries) > before

    def _allowance_bytes(self, label: int, everything: bool) -> int:
        """A class's bytes are released as clients report, which keeps a share for late ones."""
        instalment = int(INSTALMENT * self._class_bytes)
        reported = 1 - len(self.awaited) / len(self._readers)
        released = int(reported * self._class_bytes) - self._spent_bytes[label]
        if not self._spent_bytes[label]:
            return max(released, instalment)
        return released if everything or released >= instalment else 0

    def _publish_class(self, label: int, allowance_bytes: int) -> Process[None]:
        kinds: dict[Form | None, dict[Peer, Summary]] = defaultdict(dict)
        for client in sorted(self._unmerged[label]):
            summary = self.uploads[client, label]
            kinds[summary.form.within(sys.maxsize)][client] = summary

        # The rarest kind goes first, so that what it cannot use passes to the commonest.
        for position, sources in enumerate(sorted(kinds.values(), key=len)):
            summaries = list(sources.values())
            most_bytes = allowance_bytes // (len(kinds) - position) - ENTRY_BYTES
            if form := afforded(summaries[0].form, most_bytes):
                merged = yield merge(summaries, form, most_bytes)
                self._add(merged, list(sources))
                allowance_bytes -= merged.size_bytes + ENTRY_BYTES

    def _add(self, merged: Summary, sources: Sequence[Peer]) -> None:
        entry = Entry(len(self._entries), merged)
        self._entries.append(entry)
        self._spent_bytes[merged.label] += merged.size_bytes + ENTRY_BYTES
        self._unmerged[merged.label] = list(set(self._unmerged[merged.label]) - set(sources))
        if len(sources) == 1:
            self._readers[sources[0]].entries.add(entry.number)

    def next_lesson(self, client: Peer) -> Lesson | None:
        """What the client lacks, with the classes that it knows nothing of first and alone."""
        reader = self._readers[client]
        due = [entry for entry in self._entries if entry.number not in reader.entries]
        entries = [entry for entry in due if entry.summary.label not in reader.classes] or due
        thorough = self._up_to_date and len(entries) == len(due)
        if not entries and (reader.trained_thoroughly or not thorough):
            return None
        reader.entries.update(entry.number for entry in entries)
        reader.classes.update(entry.summary.label for entry in entries)
        reader.trained_thoroughly = thorough
        return Lesson(tuple(entries), thorough)
