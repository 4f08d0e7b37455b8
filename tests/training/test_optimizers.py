"""Each optimiser gives what `torch.optim` gives, on a client and on the relay."""

from dataclasses import replace

import pytest
import torch
from torch import nn

from learning import Change, Mlp, Optimizer, Train, Weights, apply_change, supervised
from tests.fleet.bench import simulate
from tests.training.test_trainer import NETWORK, RATE, logits, plain_twin, run, some_rows

START = Weights.initial(NETWORK.variant(activation="tanh"), 0)
RULES = [
    ("sgd", {}),
    ("sgd", {"momentum": 0.9}),
    ("sgd", {"momentum": 0.5, "weight_decay": 0.3}),
    ("adam", {"weight_decay": 0.3}),
]
PLAIN = {"sgd": torch.optim.SGD, "adam": torch.optim.Adam}


@pytest.mark.parametrize(("name", "constants"), RULES)
def test_a_stack_of_unequal_jobs_equals_torch_optim_after_every_step(name, constants):
    rows = [some_rows(5 + 3 * job, job) for job in range(6)]
    jobs = [Train(supervised, model=START, batch=own, steps=n + 1) for n, own in enumerate(rows)]
    for done, own, job in zip(run(jobs, optimizer=name, **constants), rows, jobs, strict=True):
        twin = plain_twin(START)
        plain = PLAIN[name](twin.parameters(), RATE, **constants)
        for _ in range(job.steps):
            plain.zero_grad()
            nn.functional.cross_entropy(twin(own.x), own.y).backward()
            plain.step()
        torch.testing.assert_close(logits(done.value.weights, own), twin(own.x), atol=5e-6, rtol=0)


@pytest.mark.parametrize("keyword", ["optimizer", "adam"])
def test_momentum_goes_on_from_each_jobs_own_state(keyword):
    rows, sgd = some_rows(20), {"optimizer": "sgd", "momentum": 0.9}
    whole, part = run([Train(supervised, model=START, batch=rows, steps=n) for n in (7, 4)], **sgd)
    state = {keyword: getattr(part.value, keyword)}
    jobs = [
        Train(supervised, model=part.value.weights, batch=rows, steps=3, **state),
        Train(supervised, model=START, batch=rows, steps=5),
    ]
    resumed, _ = run(jobs, **sgd)
    assert resumed.value.adam.steps == 7
    torch.testing.assert_close(resumed.value.weights.values, whole.value.weights.values)
    with pytest.raises(ValueError, match="another rule or network"):
        run([Train(supervised, model=START, batch=rows, adam=part.value.adam)])


def given_instead(gradients, given):
    return given


def test_a_hook_gets_each_jobs_own_inputs_and_decides_the_step():
    hooked = Optimizer("sgd", hook=given_instead)
    changes = [Change(torch.arange(float(NETWORK.size)) * sign) for sign in (1, -2, 3)]
    jobs = [
        Train(supervised, model=START, batch=some_rows(9), steps=steps, optimizer=optimizer)
        for steps, change in zip((1, 3, 2), changes, strict=True)
        for optimizer in [replace(hooked, hook_inputs=(change,))]
    ]
    for done, job, change in zip(run(jobs), jobs, changes, strict=True):
        expected = START.values - job.steps * RATE * change.values
        torch.testing.assert_close(done.value.weights.values, expected)


def test_a_hook_that_changes_the_shapes_is_refused():
    optimizer = Optimizer(hook=lambda gradients: [gradient.sum(1) for gradient in gradients])
    with pytest.raises(TypeError, match="in the shapes that it got"):
        run([Train(supervised, model=START, batch=some_rows(9), optimizer=optimizer)])


@pytest.mark.parametrize(("name", "constants"), RULES)
def test_the_relay_steps_along_a_change_and_running_statistics_take_it_whole(name, constants):
    network = Mlp(2, (3,), 2, batch_norm=True)
    weights, optimizer = Weights.initial(network, 0), Optimizer(name, **constants)
    twin, statistics = weights.values.clone().split([network.trainable_size, 6])
    plain = PLAIN[name]([twin], 0.1, **constants)
    for change in torch.randn(4, network.size, generator=torch.Generator().manual_seed(0)):
        weights, optimizer = apply_change(weights, Change(change), optimizer, 0.1)
        twin.grad = -change[:-6]
        plain.step()
        statistics = statistics + change[-6:]
        torch.testing.assert_close(weights.values, torch.cat([twin, statistics]))


def test_the_relay_and_the_clients_each_use_their_own_optimiser():
    def final(method, **training):
        options = {"least_steps": 0} if method == "centralized" else {}
        return simulate(method, options, rounds=1, **training).outcome.server["small"].values

    for method, own, other in [
        ("fedavg", "optimizer", "relay_optimizer"),
        ("centralized", "relay_optimizer", "optimizer"),
    ]:
        assert torch.equal(final(method), final(method, **{other: "sgd"}))
        assert not torch.equal(final(method), final(method, **{own: "sgd"}))


def test_without_hidden_layers_the_model_is_logistic_regression():
    linear = {"hidden": (), "adapter": False}
    result = simulate(platform=linear, optimizer="sgd", learning_rate=0.1, rounds=5)
    assert result.outcome.server["small"].size == (4 + 1) * 4
    assert result.summary["client_balanced_accuracy"] > 0.7
