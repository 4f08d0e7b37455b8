"""What programs and steps exchange, and the client that a step sees."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from learning.guard import Guard
from learning.mission import Mission, classes_in
from learning.models.networks import Network
from learning.rows import Rows
from learning.weights import Weights

T = TypeVar("T")
Process: TypeAlias = Generator[Any, Any, T]
"""A program, a step, or something that a program yields to wait for it."""
Step: TypeAlias = Callable[["Client", Any, Any], Any]
"""A function `step(client, message, options)`, which may yield jobs, and returns its reply."""


class Peer(NamedTuple):
    """All that one node knows of another without being told. A router has no platform.

    Parameters
    ----------
    name
        Its name in the scenario and the logs.
    platform
        Its key under `platforms`.
    """

    name: str
    platform: str


class Reply(NamedTuple):
    """A client's answer to a step, or the news that none will come.

    Attributes
    ----------
    client
        Who ran the step.
    value
        What the step returned.
    round
        The round in which the relay sent the step.
    step
        The step that it answers.
    failure
        Why there is no value: the client was lost or out of reach, or its training diverged.
    """

    client: Peer
    value: Any
    round: int
    step: Step
    failure: str | None = None


class Letter(NamedTuple):
    """A message from one program to another.

    Attributes
    ----------
    sender
        Who posted it.
    value
        What it holds, after the codec.
    round
        The sender's round when it posted the letter.
    sent_s
        When it was posted.
    """

    sender: Peer
    value: Any
    round: int
    sent_s: float


class Window(NamedTuple):
    """A time in which two nodes are in contact.

    Attributes
    ----------
    start_s, end_s
        Seconds from the start of the run.
    link
        The link's key under `links`.
    """

    start_s: float
    end_s: float
    link: str


class Note(NamedTuple):
    """A number for notes.csv."""

    name: str
    value: float


@dataclass
class Client:
    """A client, during one step. If the step is never completed, nothing of it remains.

    Attributes
    ----------
    mission
        What all nodes hold from launch.
    name, platform
        As in its `Peer`.
    rows, validation
        Its training and its validation rows. In a live mission, `rows` grows at its end.
    state
        Kept between steps. Replace its entries; never change one in place.
    random
        This step's seeded stream.
    deployed
        What it diagnoses with, which is at first its initial weights.
    guard
        The guard that this step has deployed, if any.
    notes
        What `note` has logged in this step.
    """

    mission: Mission
    name: str
    platform: str
    rows: Rows
    validation: Rows
    state: dict[str, Any]
    random: np.random.Generator
    deployed: Weights
    guard: Guard | None = None
    notes: list[Note] = field(default_factory=list)

    @property
    def network(self) -> Network:
        """Its platform's network."""
        return self.mission.networks[self.platform]

    @cached_property
    def classes(self) -> tuple[int, ...]:
        """The classes of its own training rows."""
        return classes_in(self.rows.y.numpy())

    def deploy(self, weights: Weights, guard: Guard | None = None) -> None:
        """Diagnose with these weights from this simulated moment. Only they are scored.

        Parameters
        ----------
        weights
            Those of a network that can read its rows.
        guard
            What answers `unknown` from now on. Without it, the one that the node has stays.
        """
        self.deployed, self.guard = weights, guard or self.guard

    def note(self, name: str, value: float) -> None:
        """Log a number in notes.csv.

        Parameters
        ----------
        name, value
            What is measured, and its value.
        """
        self.notes.append(Note(name, float(value)))
