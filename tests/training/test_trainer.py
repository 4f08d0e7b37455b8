"""The stacked trainer gives what plain PyTorch gives, one model at a time."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from learning.jobs import DivergedError, Frozen, Infer, Train
from learning.losses import squared_error, supervised
from learning.models.dropout import Noise
from learning.models.networks import Mlp, Pass
from learning.models.user_network import UserNetwork
from learning.rows import Rows
from learning.seeds import stream
from learning.settings import Training
from learning.training.batches import Feed
from learning.training.inference import CPU
from learning.training.trainer import JobRequest, Trainer
from learning.weights import Weights

NETWORK = Mlp(3, (7, 5), 4, adapter=True)
RATE = 0.01
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


def some_rows(count, seed=0):
    random = torch.Generator().manual_seed(seed)
    x = torch.randn(count, 3, generator=random)
    return Rows(x, (x[:, 0] > 0).long() + 2 * (x[:, 1] > 0))


def run(jobs, device=CPU, workers=1, **training):
    orders = [JobRequest(job, RATE, stream(0, number)) for number, job in enumerate(jobs)]
    with Trainer(Training(**training), device, workers) as trainer:
        return trainer.run(orders)


def plain_twin(weights):
    network, tensors, layers = weights.network, weights.tensors(), []

    def linear(name):
        layer = nn.Linear(*tensors[f"{name}.weight"].shape)
        layer.load_state_dict(
            {"weight": tensors[f"{name}.weight"].T, "bias": tensors[f"{name}.bias"][0]}
        )
        return layer

    for depth, width in enumerate(network.hidden):
        norm = [nn.BatchNorm1d(width)] if network.batch_norm else []
        layers += [linear(f"hidden{depth}"), *norm, nn.Tanh()]
    return nn.Sequential(*layers, linear("adapter"), linear("classifier"))


def train_plainly(module, rows, steps, cosine=False):
    optimiser = torch.optim.Adam(module.parameters(), RATE)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in range(steps):
        optimiser.zero_grad()
        nn.functional.cross_entropy(module(rows.x), rows.y).backward()
        optimiser.step()
        if cosine:
            schedule.step()
    return module


def logits(weights, rows):
    return run([Infer(weights, rows)])[0].value.logits


@pytest.mark.parametrize("cosine", [False, True])
def test_a_stack_of_unequal_jobs_equals_plain_pytorch(cosine):
    start = Weights.initial(NETWORK.variant(activation="tanh"), 0)
    sizes_and_steps = [(9, 3), (30, 8), (17, 8), (5, 1)]
    rows = [some_rows(size, size) for size, _ in sizes_and_steps]
    jobs = [
        Train(supervised, model=start, batch=own, steps=steps, cosine_decay=cosine)
        for own, (_, steps) in zip(rows, sizes_and_steps, strict=True)
    ]
    for done, own, job in zip(run(jobs), rows, jobs, strict=True):
        expected = train_plainly(plain_twin(start), own, job.steps, cosine)(own.x)
        torch.testing.assert_close(logits(done.value.weights, own), expected, atol=1e-4, rtol=0)


def test_batch_norm_ignores_the_padding_of_short_batches():
    start = Weights.initial(NETWORK.variant(activation="tanh", batch_norm=True), 0)
    rows = [some_rows(6), some_rows(40, 1)]
    done = run([Train(supervised, model=start, batch=own, steps=1) for own in rows])
    for trained, own in zip(done, rows, strict=True):
        twin, tensors = train_plainly(plain_twin(start), own, 1), trained.value.weights.tensors()
        torch.testing.assert_close(tensors["norm1.mean"][0], twin[4].running_mean)
        torch.testing.assert_close(tensors["norm1.variance"][0], twin[4].running_var)
        torch.testing.assert_close(tensors["norm0.gain"][0], twin[1].weight)


def test_adam_goes_on_from_each_jobs_own_state():
    start, rows = Weights.initial(NETWORK, 0), some_rows(20)
    whole, part = run([Train(supervised, model=start, batch=rows, steps=n) for n in (7, 4)])
    resumed, _ = run(
        [
            Train(supervised, model=part.value.weights, batch=rows, steps=3, adam=part.value.adam),
            Train(supervised, model=start, batch=rows, steps=5),
        ]
    )
    assert resumed.value.adam.steps == 7
    torch.testing.assert_close(resumed.value.weights.values, whole.value.weights.values)


def test_training_changes_no_weights_in_place_and_charges_three_passes():
    def imitate(model, teacher, batch):
        return {"gap": batch.mean(squared_error(model(batch).logits, teacher(batch).logits))}

    start, teacher = Weights.initial(NETWORK, 0), Weights.initial(NETWORK, 1)
    before = start.values.clone(), teacher.values.clone()
    job = Train(imitate, model=start, teacher=Frozen(teacher), batch=some_rows(100))
    [done] = run([job], epochs=2, batch_size=32)
    assert torch.equal(start.values, before[0])
    assert torch.equal(teacher.values, before[1])
    assert list(done.value.models) == ["model"]
    forward_flops = 2 * (3 * 7 + 7 * 5 + 5 * 5 + 5 * 4)
    assert done.flops == 2 * 100 * (3 + 1) * forward_flops


@given(st.lists(st.integers(0, 40), min_size=1, max_size=4), st.integers(2, 16))
def test_an_epoch_shows_each_row_once_but_never_a_lone_last_row(sizes, batch_size):
    rows = [Rows(torch.arange(1.0, size + 1).unsqueeze(1), torch.zeros(size)) for size in sizes]
    used = [size - (size % batch_size == 1 and size > 1) for size in sizes]
    steps = [-(-count // batch_size) for count in used]
    feed = Feed(rows, steps, batch_size, [stream(0, job) for job in range(len(sizes))], CPU)
    for job, count in enumerate(used):
        seen = []
        for step in range(steps[job]):
            batch = feed.batch(*feed.plan(step, len(sizes), trimmed=True))
            assert batch.share[job].sum() == pytest.approx(1)
            seen += batch.x[job, batch.share[job] > 0, 0].tolist()
        assert len(set(seen)) == len(seen) == count
        assert set(seen) <= set(range(1, sizes[job] + 1))


def test_dropout_drops_its_share_and_keeps_the_mean():
    network = Mlp(1, (4000,), 2, dropout=0.3)
    tensors = {name: torch.ones(1, *entry.shape) for name, entry in network.layout.items()}
    training = Pass(Noise([np.random.default_rng(0)], [50]), torch.ones(1, 50))
    features = network.forward(tensors, torch.zeros(1, 50, 1), training).features
    assert (features == 0).float().mean() == pytest.approx(0.3, abs=0.005)
    assert features.mean() == pytest.approx(1, abs=0.01)


def test_a_diverging_job_is_reported_and_spares_its_stack():
    start, good = Weights.initial(NETWORK, 0), some_rows(20)
    bad = Rows(good.x * float("inf"), good.y)
    broken, sound = run([Train(supervised, model=start, batch=rows) for rows in (bad, good)])
    assert isinstance(broken.value, DivergedError)
    assert sound.value.weights.values.isfinite().all()


def test_bfloat16_learns_as_float32_does():
    start, rows = Weights.initial(NETWORK, 0), some_rows(200)
    exact, rough = (
        run([Train(supervised, model=start, batch=rows, steps=60)], precision=precision)[0].value
        for precision in ("float32", "bfloat16")
    )
    assert not torch.equal(exact.weights.values, rough.weights.values)
    assert rough.terms["cross_entropy"] == pytest.approx(exact.terms["cross_entropy"], rel=0.05)


OWN_NETWORK = """
from torch import nn

class Net(nn.Module):
    def __init__(self, inputs, classes):
        super().__init__()
        self.body = nn.Sequential(
            nn.Linear(inputs, 16), nn.BatchNorm1d(16), nn.ReLU(), nn.Dropout(0.1)
        )
        self.head = nn.Linear(16, classes)

    def forward(self, x):
        features = self.body(x)
        return features, self.head(features)

network = Net
"""


def test_a_users_module_learns_and_is_the_same_with_any_number_of_workers(tmp_path):
    (tmp_path / "net.py").write_text(OWN_NETWORK)
    network = UserNetwork(tmp_path / "net.py", 3, 4)
    assert (network.feature_width, network.flops_per_row) == (16, 2 * (3 * 16 + 16 * 4))
    assert network.size == 4 * 16 + 4 * 16 + 17 * 4
    rows = some_rows(129)
    jobs = [Train(supervised, model=Weights.initial(network, 0), batch=rows, steps=80)] * 3
    state = torch.get_rng_state()
    alone, together = run(jobs), run(jobs, workers=2)
    assert torch.equal(state, torch.get_rng_state())
    for one, two in zip(alone, together, strict=True):
        assert torch.equal(one.value.weights.values, two.value.weights.values)
    assert (logits(alone[0].value.weights, rows).argmax(1) == rows.y).float().mean() > 0.85


def waits_for_the_device(model, batch):
    return {"loss": supervised(model, batch)["cross_entropy"] * batch.share.gt(-1).all().item()}


@needs_gpu
@pytest.mark.parametrize("loss", [supervised, waits_for_the_device])
def test_the_gpu_gives_what_the_cpu_gives(loss):
    start = Weights.initial(NETWORK.variant(activation="tanh"), 0)
    jobs = [Train(loss, model=start, batch=some_rows(size), epochs=10) for size in (300, 150, 20)]
    for on_cpu, on_gpu in zip(run(jobs), run(jobs, torch.device("cuda")), strict=True):
        assert on_gpu.flops == on_cpu.flops
        torch.testing.assert_close(
            on_gpu.value.weights.values, on_cpu.value.weights.values, atol=1e-3, rtol=0
        )


def test_a_learning_rate_of_zero_moves_nothing_and_a_batch_of_none_is_refused():
    start, rows = Weights.initial(NETWORK, 0), some_rows(20)
    [done] = run([Train(supervised, model=start, batch=rows, learning_rate=0)])
    assert torch.equal(done.value.weights.values, start.values)
    assert done.value.adam.steps == 2
    with pytest.raises(ValueError, match="batch_size is 0"):
        Train(supervised, model=start, batch=rows, batch_size=0)


def test_lazy_layers_get_their_shapes_and_seeded_weights(tmp_path):
    lazy = OWN_NETWORK.replace("Linear(inputs, ", "LazyLinear(")
    (tmp_path / "net.py").write_text(lazy.replace("BatchNorm1d(16)", "LazyBatchNorm1d()"))
    network = UserNetwork(tmp_path / "net.py", 3, 4)
    assert (network.size, network.flops_per_row) == (4 * 16 + 4 * 16 + 17 * 4, 2 * 7 * 16)
    first, again, other = (Weights.initial(network, seed) for seed in (0, 0, 1))
    assert torch.equal(first.values, again.values)
    assert not torch.equal(first.values, other.values)
    assert not first.tensors()["body.1.running_mean"].any()
    [done] = run([Train(supervised, model=first, batch=some_rows(20))])
    assert not torch.equal(done.value.weights.values, first.values)
