"""What is run: each study's rows. A study has one result file."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import constellation_sim as cs
from results import inputs
from results.runs import Row
from results.search import Changes, ladders

HERE = Path(__file__).parent

SMALL: Changes = {
    "groups.sat.walker.planes": 2,
    "data.rows_per_client": 1500,
    "training.rounds": 20,
    "training.clients_per_round": 6,
}
"""`afdl-relay`, at the size of most results."""
IDEAL: Changes = {"network": "ideal", "duration_h": None}
HISTORY: Changes = {"data.history": 64}
BEARING_ROUNDS = 20
BEARINGS: dict[str, Changes] = {
    "cwru": {"data.file": str(inputs.CWRU), "data.sample_rate_hz": 12_000},
    "uestc": {"data.file": str(inputs.UESTC), "platforms.rig.hidden": [600, 400, 100]},
}
DIGITS: Changes = {"data.file": str(inputs.DIGITS), "data.test_fraction": 0.2}

METHODS = (
    *("sketch", "centralized", "fedavg", "afdl", "fedprox", "fedrl_f1", "scaffold", "fedadam"),
    *("fedadv_id", "wafedl", "fedbn", "fedasync", "fedbuff", "fedsat", "feddf", "fedgpd", "fedkd"),
    *("afdl_m2", "reference_only", "local"),
)
RIVALS = ("sketch", "centralized", "scaffold", "fedprox", "fedavg", "afdl")
"""Of those that send weights, `scaffold` is best on single samples, and `fedprox` with history."""
BEARING_METHODS = (
    *("local", "fedavg", "fedrl_f1", "fedbn", "wafedl", "fedadv_id", "sketch", "centralized"),
)


def searched(method: str) -> Row:
    changes = SMALL | IDEAL | {"method": method}
    return Row({"method": method}, "afdl-relay", changes, ladders(method))


def afdl_paper(size: Changes) -> Iterator[Row]:
    study = cs.load_scenario("afdl-paper").study
    assert study
    for case, changes in study.cases.items():
        yield Row({"method": changes["method"], "case": case}, "afdl-paper", size | changes)


def with_history(method: str) -> Row:
    """The search goes on from where it ended without history."""
    raw = searched(method)
    return replace(raw, changes=raw.changes | HISTORY, settings_of=raw)


def history() -> Iterator[Row]:
    return map(with_history, RIVALS)


def mission() -> Iterator[Row]:
    """No validation row holds a new fault, so balancing, which such a rare class needs, is set."""
    for method in RIVALS:
        changes: Changes = {"method": method}
        if method not in ("sketch", "afdl"):
            changes["training.class_balance"] = 1
        yield Row({"method": method}, "live-mission", changes, settings_of=with_history(method))


def bearing_row(rig: str, experiment: int, method: str, case: str, changes: Changes) -> Row:
    size: Changes = {"training.rounds": BEARING_ROUNDS, "method": method}
    labels = {"rig": rig, "experiment": str(experiment), "method": method, "case": case}
    return Row(labels, f"{rig}-{experiment}", BEARINGS[rig] | size | changes)


def searched_bearing(rig: str, method: str, case: str, changes: Changes) -> Row:
    """Experiment 3. Its classes are equally frequent, so there is nothing to balance."""
    row = bearing_row(rig, 3, method, case, changes)
    return replace(row, search=ladders(method, rate=0.001, balance=False))


def bearings(rig: str) -> Iterator[Row]:
    for method in BEARING_METHODS:
        yield searched_bearing(rig, method, "best", {})
    for experiment in (1, 2, 3, 4):
        for method in BEARING_METHODS:
            papers = {"methods.fedadv_id.adversarial_weight": 1} if method == "fedadv_id" else {}
            yield bearing_row(rig, experiment, method, "paper", papers)


def spectra() -> Iterator[Row]:
    for rig, held_out in (("cwru", ["3hp"]), ("uestc", ["1000rpm", "1400rpm"])):
        for method in ("sketch", "centralized", "fedavg"):
            same = searched_bearing(rig, method, "same", {"data.features": "spectrum"})
            yield same
            for condition in held_out:
                changes = same.changes | {"data.test_conditions": [condition]}
                labels = {**same.labels, "case": condition}
                yield replace(same, labels=labels, changes=changes)


def opssat() -> Iterator[Row]:
    for method in RIVALS[:-1]:
        changes = {"method": method, "data.file": str(inputs.OPSSAT), "training.rounds": 20}
        yield Row({"method": method}, "opssat", changes, ladders(method))


def plant_row(method: str, case: str) -> Row:
    changes: Changes = {"method": method, "data.file": str(inputs.PLANT)}
    changes |= {"data.history": 10} if case == "history" else {}
    return Row({"method": method, "case": case}, str(HERE / "plant.yaml"), changes, ladders(method))


def plant() -> Iterator[Row]:
    for case in ("raw", "history"):
        for method in RIVALS[:-1]:
            yield plant_row(method, case)


def plant_mission() -> Iterator[Row]:
    scenario = str(HERE.parent / "examples/plant/mission.yaml")
    for method in ("sketch", "centralized", "fedprox"):
        changes: Changes = {"method": method, "data.file": str(inputs.PLANT_STREAMS)}
        changes |= {"training.class_balance": 1} if method != "sketch" else {}
        yield Row({"method": method}, scenario, changes, settings_of=plant_row(method, "history"))


def in_plane() -> Iterator[Row]:
    for case, method, changes in (
        ("fedisl", "fedisl", {}),
        ("rings", "fedavg", {}),
        ("direct", "fedavg", {"routing": "direct"}),
    ):
        changes = DIGITS | {"method": method} | changes
        yield Row({"method": method, "case": case}, str(HERE / "in-plane.yaml"), changes)


def regions() -> Iterator[Row]:
    regional = {"hierfavg": "fedavg", "afdl_regional": "afdl"}
    for method in ("fedavg", "hierfavg", "afdl", "afdl_regional", "sketch"):
        flat = searched(regional.get(method, method))
        yield Row({"method": method}, "three-relays", SMALL | {"method": method}, settings_of=flat)


FIFTH: Changes = {"fraction": 0.2}
CORRUPTIONS: dict[str, Changes] = {
    "labels": {"kind": "labels"},
    "noise": {"kind": "noise"},
    "bit flips": {"kind": "bit_flips", "bit_error_rate": 0.00001, "range_check": False},
    "sign flip": {"kind": "sign_flip"},
    "sign flip x10": {"kind": "sign_flip", "scale": 10},
}


def clean_row(scenario: str, data: Changes, defence: str) -> Row:
    """A defence is a method, or an aggregation for FedAvg. Settings are chosen on clean clients."""
    method, aggregation = (defence, "mean") if defence in METHODS else ("fedavg", defence)
    changes = data | {"method": method, "training.aggregation": aggregation}
    search = ladders(method, balance=scenario == "study-corruption")
    return Row({"method": defence, "case": "clean"}, scenario, changes, search)


def corrupted(clean: Row, case: str) -> Row:
    changes = clean.changes | {"corruption.fifth": FIFTH | CORRUPTIONS[case]}
    return Row({**clean.labels, "case": case}, clean.scenario, changes, settings_of=clean)


def corruption(scenario: str, data: Changes) -> Iterator[Row]:
    for defence in ("mean", "median", "trimmed_mean", "fedadv_id", "afdl", "sketch"):
        clean = clean_row(scenario, data, defence)
        yield from (clean, *(corrupted(clean, case) for case in CORRUPTIONS))


def hostile() -> Iterator[Row]:
    for defence in ("median", "trimmed_mean", "sketch"):
        clean = clean_row("study-corruption", {"data.faults_per_client": [3, 4]}, defence)
        yield from (clean, corrupted(clean, "sign flip"))


def links() -> Iterator[Row]:
    geometries = cs.load_scenario("study-geometries").study
    assert geometries
    cases: dict[str, Changes] = {
        "base": {},
        "slow": {"links.access.rate_mbps": 0.01},
        "fast": {"links.access.rate_mbps": 1000},
        **{case: geometries.cases[case] for case in ("low orbit", "client plane", "ground")},
        "packet loss": {"links.access.loss_rate": 0.3},
        "int8": {"training.codec": "int8"},
        "quorum": {"training.quorum": 4},
    }
    for case, changes in cases.items():
        for method in ("fedavg", "afdl", "sketch"):
            own = SMALL | {"method": method, "duration_h": 480} | changes
            yield Row({"method": method, "case": case}, "afdl-relay", own, (), searched(method))


def fedsat() -> Iterator[Row]:
    study = cs.load_scenario("fedsat-paper").study
    assert study
    for case, station in study.cases.items():
        for method in study.vary["method"]:
            changes = DIGITS | station | {"method": method}
            yield Row({"method": method, "case": case}, "fedsat-paper", changes)


STUDIES: dict[str, Callable[[], Iterator[Row]]] = {
    "search": partial(map, searched, METHODS),
    "afdl-small": partial(afdl_paper, SMALL),
    "history": history,
    "mission": mission,
    "spectra": spectra,
    "cwru": partial(bearings, "cwru"),
    "in-plane": in_plane,
    "regions": regions,
    "corruption": partial(corruption, "study-corruption", {}),
    "hostile": hostile,
    "opssat": opssat,
    "plant": plant,
    "links": links,
    "fedsat": fedsat,
    "uestc": partial(bearings, "uestc"),
    "plant-mission": plant_mission,
    "cwru-corruption": partial(corruption, "cwru-corruption", BEARINGS["cwru"]),
    "afdl-paper": partial(afdl_paper, {}),
}
