"""A client's steps in `sketch`: summarise the rows from before launch, and deploy a lesson."""

from collections.abc import Iterable

from learning import Client, Mission, Process, Rows, Summary
from learning.methods.sketch.deployment import (
    MOST_COMPONENTS,
    Tuning,
    absorb,
    deployment,
    usual_components,
)
from learning.methods.sketch.options import Budget, Options
from learning.methods.sketch.store import Lesson

FLEET_COMPONENTS = 256
"""What a platform's clients together fit for a class, at most: the hub would pool the rest."""


def summarise(
    rows: Rows, mission: Mission, platform: str, options: Options, fleet_size: int
) -> Process[list[Summary]]:
    """New faults are left to reports."""
    labels = [c for c in rows.y.unique().tolist() if c in mission.platform_classes[platform]]
    if not labels:
        return []
    budget = Budget.of(mission, platform, options)
    useful = min(MOST_COMPONENTS, -(-FLEET_COMPONENTS // fleet_size))
    components = min(useful, budget.uploaded_components(len(labels)))
    summaries: list[Summary] = yield [
        Summary.fit(rows.of_classes([label]), budget.form, components, options.min_rows)
        for label in labels
    ]
    return summaries


def sendable(summaries: Iterable[Summary], options: Options) -> list[Summary]:
    return [summary for summary in summaries if summary.rows >= options.min_rows]


def share(client: Client, _: None, options: Options, fleet_size: int) -> Process[list[Summary]]:
    """It also gives the client a first model, of its own classes, before any contact."""
    mission = client.mission
    summaries = yield from summarise(client.rows, mission, client.platform, options, fleet_size)
    if summaries and mission.is_initial(client.deployed):
        components = usual_components(summaries[0].form)
        client.state["knowledge"] = yield from absorb({}, summaries, components)
        yield from learn(client, Lesson((), Tuning()), options)
        for summary in summaries:
            if summary.rows < options.min_rows:
                client.note("withheld_class", summary.label)
    return sendable(summaries, options)


def learn(client: Client, lesson: Lesson, options: Options) -> Process[Tuning]:
    """The reply is a receipt: the tuning on board."""
    news = {summary.label: summary for summary in lesson.summaries}
    knowledge = client.state["knowledge"] = client.state.get("knowledge", {}) | news
    made = yield from deployment(
        knowledge, lesson.tuning, client.validation, client.mission, options
    )
    client.deploy(made.weights, guard=made.guard)
    return made.tuning


def ping(client: Client, message: bool, options: Options) -> bool:
    """Unlike a letter, a step tells its sender if it cannot arrive."""
    return message
