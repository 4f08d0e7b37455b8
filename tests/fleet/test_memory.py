"""A run that does not fit in memory is refused or stopped, and large fleets hold few copies."""

import gc
import weakref
from types import SimpleNamespace

import psutil
import pytest
import torch

from constellation_sim.cli import main
from learning import Broadcast, Compute, Infer, SettingError, memory
from learning.data.dataset import Holder
from learning.data.load import load_dataset
from learning.data.settings import AdcsSettings
from tests.fleet.bench import clusters, simulate


@pytest.fixture
def machine(monkeypatch):
    """Stands in for the system's figures."""
    figures = SimpleNamespace(available=1e9, free=0)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: figures)
    monkeypatch.setattr(psutil, "swap_memory", lambda: figures)
    monkeypatch.setattr(memory, "LOOK_EVERY_S", 0)
    return figures


@pytest.mark.parametrize(
    ("membership", "files", "free"),
    [
        ("0::/", {"memory.max": "max", "memory.current": "5", "memory.stat": ""}, 1e9),
        (
            "0::/a/b",
            {"a/memory.max": "900", "a/memory.current": "800"}
            | {"a/memory.stat": "anon 770\nactive_file 10\ninactive_file 20\n"},
            130,
        ),
        (
            "4:memory:/",
            {"memory/memory.limit_in_bytes": "900", "memory/memory.usage_in_bytes": "500"}
            | {"memory/memory.stat": "total_inactive_file 20\n"},
            420,
        ),
    ],
)
def test_a_containers_limit_counts_and_its_cached_files_do_not(
    machine, tmp_path, membership, files, free
):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert memory.free_bytes(0, tmp_path) == free


def test_swap_counts_where_it_is_needed(machine, tmp_path):
    machine.free = 2e9
    assert memory.free_bytes(2e9, tmp_path) == 3e9


def test_rows_that_cannot_fit_are_refused_before_they_are_made(machine):
    holders = [Holder(f"sat-{i}", "small") for i in range(100)]
    with pytest.raises(SettingError, match=r"data.rows_per_client: 15,000,000 rows .* 4.0 GB"):
        load_dataset(AdcsSettings(source="adcs", rows_per_client=150_000), holders, 0)


def test_a_network_that_cannot_train_is_refused(machine):
    """With its adapter it has 2 x 3,000 x 3,000 weights, of 4 bytes, in 8 copies."""
    machine.available = 0.1e9
    with pytest.raises(SettingError, match=r"platforms.large: training its network .* 0.6 GB"):
        simulate(platform={"hidden": (3000, 3000)})


def test_a_program_that_queues_too_much_is_stopped_as_it_sends(machine):
    sent = []

    def relay(fleet, options):
        for number in range(100):
            fleet.post(fleet.clients[0], "big", number)
            sent.append(number)
            machine.available -= 0.3e9
        yield fleet.sleep(1)

    with pytest.raises(MemoryError, match=r"out of memory, with .* GB in use; use fewer"):
        simulate(relay=relay)
    assert len(sent) == 3


def test_the_command_says_so_and_leaves_no_folder(machine, tmp_path, capsys):
    machine.available = 0.1e9
    small = ["--set", "data.rows_per_client=100", "--workers", "1"]
    assert main(["run", "quickstart", *small, "--out", str(tmp_path / "run")]) == 1
    assert "Stopped: out of memory, with" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_pytorchs_failure_to_allocate_is_a_memory_error():
    before = gc.get_threshold()
    with pytest.raises(MemoryError, match="use fewer"), memory.managed_memory():
        torch.empty(2**58)
    assert gc.get_threshold() == before


def test_a_broadcast_is_one_copy_that_costs_each_receiver_its_bytes():
    def keep(client, message, options):
        client.state["got"] = message

    def relay(fleet, options):
        rows = fleet.reference["small"][:5]
        yield fleet.ask(fleet.clients, keep, Broadcast([rows, sent]))
        sent.zero_()

    sent = torch.ones(10)
    run = simulate(relay=relay, codec="float16")
    got = [satellite.state["got"] for satellite in run.outcome.satellites]
    assert all(each is got[0] for each in got)
    assert got[0][1].tolist() == [1] * 10
    assert run.messages["bytes"].tolist() == [64 + 5 * (4 * 4 + 2) + 10 * 2] * 4
    assert run.summary["raw_rows_sent"] == 4 * 5


@pytest.mark.parametrize("method", ["afdl", "reference_only"])
def test_clients_that_hold_the_same_classes_hold_the_same_lesson(method):
    groups = {"sat": {"count": 12}}
    run = simulate(method, {"relay_steps": 1}, groups=groups, dataset=clusters(count=12))
    lessons = [satellite.state["lesson"] for satellite in run.outcome.satellites]
    assert len(set(map(id, lessons))) == 2 * 3
    for number, lesson in enumerate(lessons):
        assert set(lesson.taught.y.tolist()) == {1, 2, 3} - {1 + number % 3}


def test_a_waiting_step_keeps_no_output_that_it_has_used():
    outputs, alive = [], []

    def step(client, message, options):
        outputs.append(weakref.ref((yield Infer(client.deployed, client.rows)).logits))
        yield Compute(lambda: alive.append(sum(each() is not None for each in outputs)), 0)

    def relay(fleet, options):
        yield fleet.ask(fleet.clients, step)

    simulate(relay=relay)
    assert alive == [0] * 4
