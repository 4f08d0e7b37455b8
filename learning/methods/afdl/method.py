"""AFDL: adaptive federated dual knowledge distillation. Numbers are the paper's equations."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from statistics import fmean

import torch
from torch import Tensor

from learning import (
    Batch,
    Broadcast,
    Client,
    Fleet,
    Infer,
    Model,
    Peer,
    Process,
    Rows,
    Terms,
    Train,
    Weights,
    cross_entropy,
    distillation,
    lookup,
    soften,
    squared_error,
    supervised,
)
from learning.methods.afdl.ledger import (
    Knowledge,
    Ledger,
    Lesson,
    Report,
    kept_on_board,
    report,
    start_model,
)
from learning.methods.afdl.options import Options
from learning.methods.parts import needs_equal_features, needs_reference, train_on_board, validate

# Algorithm 1, on the relay


def relay(fleet: Fleet, options: Options) -> Process[None]:
    ledger = Ledger(fleet)
    server = yield from collaborate(fleet, ledger, options)
    yield from specialise(fleet, ledger, dict.fromkeys(fleet.reference, server), options)


def collaborate(fleet: Fleet, ledger: Ledger, options: Options) -> Process[Weights]:
    """Phase 1: collaborative bidirectional distillation."""
    mission = fleet.mission
    reference, held_out = needs_reference(fleet).hold_out(options.held_out_every)
    if options.aligns_features:
        needs_equal_features(fleet)
    server, adam = mission.initial_weights(options.network(mission.relay_network)), None

    for _ in fleet.rounds(options.phase1_rounds(mission.training.planned_rounds), phase="phase 1"):
        # 1. Client local training
        yield from ledger.ask((yield fleet.select()), local_training)

        # 2. Server knowledge distillation, with plain cross-entropy until an upload has arrived
        train = partial(Train, model=server, batch=reference, steps=options.relay_steps, adam=adam)
        if ledger.knowledge:
            centres = Knowledge.merged(ledger.knowledge.values())  # 4, 5
            features, soft_labels = centres.tables(len(mission.classes))
            trained = yield train(
                guided, features=features, soft_labels=soft_labels, options=options
            )
        else:
            trained = yield train(supervised)
        server, adam = trained.weights, trained.adam
        fleet.deploy(server)

        # 3. Client reverse distillation, for every upload that has arrived, in time or late
        guidance = Broadcast((yield from knowledge_of(server, reference, options)).by_class())
        yield from ledger.ask(ledger.after(local_training), reverse_distillation, guidance)

        # 4. The phase transition
        accuracies = yield from ledger.accuracies((yield from validate(server, held_out)))
        if phase1_is_done(fleet, ledger, accuracies, options):
            break
    return server


def specialise(
    fleet: Fleet, ledger: Ledger, teachers: Mapping[str, Weights], options: Options
) -> Process[None]:
    """Phase 2: task-specific distillation from each platform's frozen teacher."""
    answers: dict[str, Knowledge] = {}
    for platform, rows in fleet.reference.items():
        answers[platform] = yield from knowledge_of(teachers[platform], rows, options)

    def lesson_for(client: Peer) -> Lesson | Knowledge:
        answer = answers[client.platform]
        if options.knowledge_only:
            return answer.by_class()
        rows = fleet.reference[client.platform]
        rows = rows.with_columns(features=answer.features, soft_labels=answer.soft_labels)
        taught, held_out = ledger.unseen_rows(client, rows).hold_out(options.held_out_every)
        return Lesson(taught, replace(held_out, columns={}))

    for _ in fleet.rounds(phase="phase 2"):
        yield from ledger.teach(task_specific_distillation, lesson_for)
        unseen, seen = ledger.mean_unseen(), ledger.lowest_seen()
        is_done = reached(unseen, options.unseen_target) and reached(seen, options.seen_target)
        if is_done and not fleet.mission.is_live:  # a mission brings rows yet to be learnt
            break


def phase1_is_done(
    fleet: Fleet, ledger: Ledger, accuracies: list[float | None], options: Options
) -> bool:
    """From the validation accuracy of each of the relay's models, and the clients' reports."""
    scores = [accuracy for accuracy in accuracies if accuracy is not None]
    if not scores:
        return False
    fleet.note("server_validation_accuracy", server := fmean(scores))
    return server >= options.server_target and reached(ledger.lowest_seen(), options.seen_target)


def reached(score: float | None, target: float) -> bool:
    return score is not None and score >= target


# Algorithm 1, on a client


def local_training(client: Client, _: None, options: Options) -> Process[Knowledge]:
    start_model(client, options)
    yield from train_on_board(client, supervised, batch=client.rows)  # 3
    knowledge = yield from knowledge_of(client.deployed, client.rows, options)
    return knowledge if options.upload == "per_row" else knowledge.by_class()


def reverse_distillation(client: Client, server: Knowledge, options: Options) -> Process[Report]:
    features, soft_labels = server.tables(len(client.mission.classes))
    yield from train_on_board(
        client,
        guided,
        batch=client.rows,
        features=features,
        soft_labels=soft_labels,
        options=options,
    )
    return (yield from report(client))


def task_specific_distillation(
    client: Client, lesson: Lesson | Knowledge | None, options: Options
) -> Process[Report]:
    start_model(client, options)
    lesson = kept_on_board(client, lesson)
    if isinstance(lesson, Knowledge):  # With no inputs of the unseen classes, only step 3 is left.
        return (yield from reverse_distillation(client, lesson, options))
    if not lesson or not len(lesson.taught):
        yield from train_on_board(client, supervised, batch=client.rows)
        return (yield from report(client))

    alpha, earlier = client.state.get("alpha", (first_alpha(client, options), 0.0))
    client.note("alpha", alpha)
    yield from train_on_board(
        client,
        task_specific,
        seen=client.rows,
        unseen=lesson.taught,
        alpha=torch.tensor(alpha),
        options=options,
    )
    unseen = yield from validate(client.deployed, lesson.held_out)
    if unseen is not None:
        client.note("unseen_validation_accuracy", unseen)
        client.state["alpha"] = next_alpha(alpha, unseen - earlier, options), unseen
    return (yield from report(client, unseen))


def first_alpha(client: Client, options: Options) -> float:
    if options.alpha_start != "unseen_share":
        return clipped(options.alpha_start, options)
    faults = set(client.mission.platform_classes[client.platform]) - {client.mission.normal}
    return clipped(len(faults - set(client.classes)) / max(len(faults), 1), options)


def next_alpha(alpha: float, gain: float, options: Options) -> float:
    gain = gain if options.alpha_may_fall else max(gain, 0.0)
    return clipped(alpha + options.alpha_step * gain, options)  # 15


def clipped(alpha: float, options: Options) -> float:
    return min(max(alpha, options.alpha_min), options.alpha_max)


# On both sides


def knowledge_of(weights: Weights, rows: Rows, options: Options) -> Process[Knowledge]:
    features, logits = yield Infer(weights, rows)  # 1, 2
    features = features if options.aligns_features else features[:, :0]
    return Knowledge(rows.y.short(), features, soften(logits, options.temperature))


def three_terms(
    model: Model,
    batch: Batch,
    features: Tensor,
    soft_labels: Tensor,
    feature_weight: float,
    options: Options,
) -> Terms:
    """Equations 9 and 13, from the teacher's features and soft label for each row."""
    output = model(batch)
    distilled = distillation(soft_labels, output.logits, options.temperature)  # 8, 12
    terms = {
        "classification": batch.mean(cross_entropy(output.logits, batch.y)),  # 6, 10
        "distillation": options.distillation_weight * batch.mean(distilled),
    }
    if options.aligns_features:
        known = soft_labels.any(-1)  # A class that the teacher lacks has only zeros.
        alignment = known * squared_error(output.features, features)  # 7, 11
        terms["alignment"] = feature_weight * batch.mean(alignment)
    return terms


def guided(
    model: Model, batch: Batch, features: Tensor, soft_labels: Tensor, options: Options
) -> Terms:
    """The three terms, with the other side's means for each row's class as the teacher."""
    features, soft_labels = lookup(features, batch.y), lookup(soft_labels, batch.y)
    return three_terms(model, batch, features, soft_labels, options.feature_weight, options)


def task_specific(
    model: Model, seen: Batch, unseen: Batch, alpha: Tensor, options: Options
) -> Terms:
    """Equations 14 and 16."""
    weight = options.phase2_feature_weight
    terms = three_terms(model, unseen, unseen["features"], unseen["soft_labels"], weight, options)
    own = supervised(model, seen)["cross_entropy"]
    return {name: alpha * term for name, term in terms.items()} | {"seen": (1 - alpha) * own}
