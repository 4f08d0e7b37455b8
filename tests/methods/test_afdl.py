"""AFDL, its ablations and its control in whole runs: their bytes, phases and late replies."""

from dataclasses import replace

import pytest
import torch

from constellation_sim.scenario.load import load_scenario
from learning.data.dataset import Labelled
from learning.inputs.errors import SettingError
from learning.methods.afdl import method as afdl
from learning.methods.afdl.ledger import Ledger
from tests.fleet.bench import clusters, simulate

# The bench has 4 classes and 5 features. Each of its 4 clients holds 24 rows of each of 2 classes,
# and the relay 10 rows of every class for both platforms, which have 4 and 6 channels.
HEADER, LABEL, COUNT, FLOAT, NUMBER = 64, 2, 4, 4, 8
WIDTHS = (4, 6, 4, 6)
KNOWLEDGE = FLOAT * (5 + 4)
SOFT_LABEL = FLOAT * 4
INTRODUCTION = HEADER + 2 * LABEL
REPORT = INTRODUCTION + NUMBER
WEIGHTS = {
    4: HEADER + FLOAT * (5 * 8 + 9 * 5 + 6 * 5 + 6 * 4),
    6: HEADER + FLOAT * (7 * 12 + 13 * 5 + 6 * 5 + 6 * 4),
}
CALL = HEADER
"""Tells a client that its turn has come, where nothing else does. Its first needs none."""
UNSEEN_ROWS = 2 * 10
TAUGHT_ROWS = 2 * 8


def means(classes, each=KNOWLEDGE):
    return HEADER + classes * (LABEL + COUNT + each)


def lesson(width, each=KNOWLEDGE):
    return HEADER + UNSEEN_ROWS * (LABEL + FLOAT * width) + TAUGHT_ROWS * each


def untrained(method, rounds=4, options=None, **more):
    """A run that learns too little to end a phase early."""
    options = {"relay_steps": 1} | (options or {})
    return simulate(method, options, rounds=rounds, learning_rate=1e-6, **more)


def trained(method="afdl", options=None, **more):
    settings = {"rounds": 8, "epochs": 4, "relay_learning_rate": 0.02, "learning_rate": 0.02}
    platform = {"hidden": (16, 8)}
    return simulate(
        method, {"relay_steps": 20} | (options or {}), platform=platform, **settings | more
    )


@pytest.mark.parametrize(
    ("method", "options", "up", "down", "raw_rows"),
    [
        (
            "afdl",
            {},
            lambda _: 2 * (means(2) + REPORT) + 2 * (REPORT + NUMBER),
            lambda width: 2 * (means(4) + CALL) + lesson(width),
            UNSEEN_ROWS,
        ),
        (
            "afdl",
            {"upload": "per_row"},
            lambda _: 2 * (HEADER + 48 * (LABEL + KNOWLEDGE) + REPORT) + 2 * (REPORT + NUMBER),
            lambda width: 2 * (means(4) + CALL) + lesson(width),
            UNSEEN_ROWS,
        ),
        (
            "afdl",
            {"knowledge_only": True},
            lambda _: 2 * means(2) + 4 * REPORT,
            lambda _: 3 * means(4) + 2 * CALL,
            0,
        ),
        (
            "afdl_m1",
            {},
            lambda _: 2 * (means(2, SOFT_LABEL) + REPORT) + 2 * (REPORT + NUMBER),
            lambda width: 2 * (means(4, SOFT_LABEL) + CALL) + lesson(width, SOFT_LABEL),
            UNSEEN_ROWS,
        ),
        (
            "afdl_m2",
            {},
            lambda width: 2 * (WEIGHTS[width] + NUMBER + REPORT - HEADER) + 2 * (REPORT + NUMBER),
            lambda width: 3 * WEIGHTS[width] + lesson(width) + CALL,
            UNSEEN_ROWS,
        ),
        ("afdl_m3", {}, lambda _: 2 * (means(2) + REPORT), lambda _: 2 * means(4) + CALL, 0),
        (
            "reference_only",
            {},
            lambda _: INTRODUCTION + 4 * (REPORT + NUMBER),
            lambda width: lesson(width, 0) + 3 * CALL,
            UNSEEN_ROWS,
        ),
    ],
)
def test_bytes_of_four_rounds(method, options, up, down, raw_rows):
    run = untrained(method, options=options)
    assert run.clients["bytes_up"].tolist() == [up(width) for width in WIDTHS]
    assert run.clients["bytes_down"].tolist() == [down(width) for width in WIDTHS]
    assert run.summary["raw_rows_sent"] == 4 * raw_rows


def deployed(run):
    return [*run.outcome.server.values(), *(each.deployed for each in run.outcome.satellites)]


def test_uploading_every_row_gives_the_same_weights():
    runs = [trained(options={"upload": upload}, rounds=2) for upload in ("class_means", "per_row")]
    for one, other in zip(*map(deployed, runs), strict=True):
        assert torch.equal(one.values, other.values)


def test_phase_2_teaches_unseen_classes_and_leaves_the_server_alone():
    whole, first_phase = trained(), trained("afdl_m3")
    assert torch.equal(deployed(whole)[0].values, deployed(first_phase)[0].values)
    assert whole.summary["server_accuracy"] > 0.9
    assert whole.summary["seen_accuracy"] > 0.9
    assert first_phase.summary["unseen_accuracy"] < 0.2 < 0.8 < whole.summary["unseen_accuracy"]


@pytest.mark.parametrize("method", ["afdl_m1", "afdl_m2", "reference_only"])
def test_the_others_with_reference_rows_learn_unseen_classes_too(method):
    summary = trained(method, rounds=6).summary
    assert min(summary[f"{score}_accuracy"] for score in ("server", "seen", "unseen")) > 0.8


def test_m1_has_no_adapter_even_on_a_client_that_joins_in_phase_2():
    run = untrained("afdl_m1", rounds=2, clients_per_round=2)
    assert not any("adapter.weight" in weights.tensors() for weights in deployed(run))


@pytest.mark.parametrize("missed", ["", "server_target", "seen_target", "unseen_target"])
def test_a_phase_ends_early_only_when_all_its_targets_are_met(missed):
    names = ("server_target", "seen_target", "unseen_target")
    run = untrained("afdl", 6, {name: float(name == missed) for name in names})
    expected = {"": (1, 1), "server_target": (3, 1), "seen_target": (3, 3), "unseen_target": (1, 5)}
    assert tuple(run.rounds.groupby("phase").size()) == expected[missed]


def test_a_phase_does_not_end_before_every_client_has_had_a_turn():
    targets = {"server_target": 0, "seen_target": 0, "unseen_target": 0}
    run = untrained("afdl", 20, targets, clients_per_round=1)
    assert tuple(run.rounds.groupby("phase").size()) == (4, 4)


@pytest.mark.parametrize(("given", "first"), [("unseen_share", 2 / 3), (0.4, 0.4)])
def test_alpha_starts_as_given_or_at_the_unseen_share_and_follows_the_accuracy(given, first):
    notes = trained(options={"alpha_start": given}, rounds=6, clients_per_round=3, epochs=8).notes
    own = notes[notes["node"] == "sat-0"].groupby("name")["value"].apply(list)
    first_gain = own["unseen_validation_accuracy"][0]
    assert first_gain > 0
    assert own["alpha"][:2] == pytest.approx([first, first + 0.1 * first_gain])


def test_late_knowledge_is_used_and_answered_and_no_lesson_is_sent_twice():
    ledgers = []

    def relay(fleet, options):
        ledgers.append(ledger := Ledger(fleet))
        server = yield from afdl.collaborate(fleet, ledger, options)
        yield from afdl.specialise(fleet, ledger, dict.fromkeys(fleet.reference, server), options)

    link = {"rate_mbps": 0.001}
    run = untrained("afdl", 16, relay=relay, link=link, quorum=1, clients_per_round=2)
    uploads = run.messages.query("kind == 'local_training' and direction == 'up'")
    phase1_end_s = run.rounds.loc[run.rounds["phase"] == "phase 1", "end_s"].max()
    late = set(uploads.loc[uploads["late"] & (uploads["arrival_s"] < phase1_end_s), "origin"])
    assert late
    assert late <= {client.name for client in ledgers[0].knowledge}
    answered = run.messages[run.messages["kind"] == "reverse_distillation"]
    assert (answered["direction"] == "down").sum() > (~uploads["late"]).sum()
    assert run.messages.loc[run.messages["raw_rows"] > 0, "destination"].is_unique


@pytest.mark.parametrize("method", ["afdl", "afdl_m2", "reference_only"])
def test_a_platform_without_reference_rows_is_refused(method):
    dataset = clusters()
    small = dataset.platforms["small"]
    bare = replace(small, reference=Labelled(small.reference.x[:0], small.reference.y[:0]))
    with pytest.raises(SettingError, match="needs reference rows"):
        simulate(method, dataset=replace(dataset, platforms={**dataset.platforms, "small": bare}))


def test_knowledge_alone_teaches_no_unseen_class():
    summary = trained(options={"knowledge_only": True}, rounds=4).summary
    assert summary["unseen_accuracy"] < 0.2 < 0.9 < summary["seen_accuracy"]


@pytest.mark.parametrize("method", ["afdl", "afdl_m1", "afdl_m2", "afdl_m3", "reference_only"])
def test_the_methods_own_activation_does_what_the_platforms_would(method):
    own = untrained(method, options={"activation": "sigmoid"}).outcome
    given = untrained(method, platform={"activation": "sigmoid"}).outcome
    for one, other in zip(
        *([*each.server.values(), *(s.deployed for s in each.satellites)] for each in (own, given)),
        strict=True,
    ):
        assert one.network == other.network
        assert torch.equal(one.values, other.values)


@pytest.mark.parametrize("name", ["afdl-paper", "afdl-esa"])
def test_the_papers_scenarios_give_sigmoid_to_afdl_and_leave_its_rivals_relu(name):
    scenario = load_scenario(name)
    sigmoid = {m for m, block in scenario.methods.items() if block.get("activation") == "sigmoid"}
    assert sigmoid == {"afdl", "afdl_m1", "afdl_m2", "afdl_m3", "reference_only"}
    assert {platform.activation for platform in scenario.platforms.values()} == {"relu"}
