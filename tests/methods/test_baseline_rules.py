"""What the baselines' relays compute, against examples worked on paper."""

from types import SimpleNamespace

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from learning.interface import Peer, Reply
from learning.losses import ClassMeans
from learning.methods import fedasync, fedbn, fedbuff, feddf, fedgpd, fedkd, fedsat, wafedl
from learning.methods.asynchronous import Arrival
from learning.methods.fedavg import Update, average
from learning.methods.low_rank import compress, factors, restored
from learning.models.networks import Mlp
from learning.rows import Rows
from learning.settings import Training
from learning.training.inference import infer
from learning.weights import Change, Weights

LINE = Mlp(1, (), 1)
A, B = Peer("a", "small"), Peer("b", "small")


def weights(*values, network=LINE):
    return Weights(network, torch.tensor(values, dtype=torch.float32))


def assert_values(model, *expected):
    assert model.values.tolist() == pytest.approx(expected, abs=1e-6)


def test_fedavg_weights_by_rows():
    assert_values(average([Update(weights(0, 4), 30), Update(weights(4, 0), 10)]), 1, 3)


def test_fedasync_computes_its_share_afresh_for_each_arrival():
    options, model, upload = fedasync.Options(), weights(10, 0), Update(weights(0, 10), 1)
    assert_values(fedasync.mix(model, Arrival(A, upload, 3), options), 8.5, 1.5)
    assert_values(fedasync.mix(model, Arrival(A, upload, 0), options), 7, 3)


def test_fedbuff_discounts_stale_changes_and_divides_by_the_buffer_size():
    buffer = [
        Arrival(A, fedbuff.Upload(Change(torch.tensor([2.0, 0.0])), {}), 0),
        Arrival(B, fedbuff.Upload(Change(torch.tensor([4.0, 8.0])), {}), 3),
    ]
    model = weights(1, 1)
    assert_values(
        fedbuff.apply(model, buffer, fedbuff.Options(), Training()), 1 + (2 + 4 / 2) / 2, 1 + 4 / 2
    )
    assert_values(model, 1, 1)


def test_fedbuff_averages_running_statistics_in_place_of_adding_their_changes():
    model = Weights.initial(Mlp(1, (1,), 1, batch_norm=True), 0)
    still = Change(torch.zeros(model.network.trainable_size))
    buffer = [
        Arrival(A, fedbuff.Upload(still, {"norm0.variance": torch.tensor([[variance]])}), 8)
        for variance in (0.1, 0.3)
    ]
    merged = fedbuff.apply(model, buffer, fedbuff.Options(), Training())
    assert merged.tensors()["norm0.variance"].item() == pytest.approx(0.2)


def test_fedsat_swaps_a_clients_previous_upload_for_its_new_one():
    ledger, model = fedsat.LatestUploads(Training()), weights(100, 100)
    for client, upload, expected in [
        (A, Update(weights(4, 0), 30), (4, 0)),
        (B, Update(weights(0, 4), 10), (3, 1)),
        (B, Update(weights(8, 4), 10), (3 + 10 / 40 * 8, 1)),
    ]:
        model = ledger.merge(model, Arrival(client, upload, 0))
        assert_values(model, *expected)


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(st.tuples(st.integers(1, 4), st.integers(-9, 9)), min_size=1, max_size=12))
def test_fedsat_always_holds_the_mean_of_the_latest_uploads(uploads):
    ledger, model = fedsat.LatestUploads(Training()), weights(5, 5)
    for rows, value in uploads:
        arrival = Arrival(Peer(str(rows), "small"), Update(weights(value, 0), rows), 0)
        model = ledger.merge(model, arrival)
    latest = dict(uploads)
    mean = sum(rows * value for rows, value in latest.items()) / sum(latest)
    assert model.values.tolist() == pytest.approx([mean, 0], abs=1e-4)


def test_fedsat_moves_by_one_clients_change_in_the_mean_age_of_its_uploads():
    # 32 clients take turns, 10 at work at a time, and each adds 1 to what it downloaded. An upload
    # is in the mean from 10 to 41 arrivals after its download, so a change takes 25.5 arrivals.
    ledger, models = fedsat.LatestUploads(Training()), [weights(0, 0)] * 10
    for turn in range(1000):
        upload = Update(models[-10] + Change(torch.ones(2)), 1)
        models.append(ledger.merge(models[-1], Arrival(Peer(str(turn % 32), "small"), upload, 0)))
    moved = models[-1] - models[-1 - 510]
    assert moved.values.tolist() == pytest.approx([510 / 25.5] * 2, rel=0.01)


def test_fedbn_shares_all_but_batch_norm_and_averages_equally():
    model = Weights.initial(Mlp(1, (2,), 1, batch_norm=True), 0)
    layers = {name.split(".")[0] for name in fedbn.shared_layers(model)}
    assert layers == {"hidden0", "classifier"}
    uploads = [{"w": Change(torch.tensor([value]))} for value in (1.0, 5.0)]
    assert fedbn.average({"w": torch.tensor([10.0])}, uploads, Training())["w"].item() == 13


def test_wafedl_weights_by_balanced_accuracy_and_not_by_rows():
    network = Mlp(1, (), 2)
    right, always_first = (
        weights(1, -1, 0, 0, network=network),
        weights(0, 0, 3, 0, network=network),
    )
    rows = Rows(torch.tensor([[1.0], [1.0], [1.0], [-1.0]]), torch.tensor([0, 0, 0, 1]))
    fleet = SimpleNamespace(reference={"small": rows}, note=lambda *_: None)
    fleet.mission = SimpleNamespace(training=Training())
    replies = [Reply(A, Update(right, 1), 1, None), Reply(B, Update(always_first, 99), 1, None)]
    process = wafedl.average_by_accuracy(fleet, replies)
    job = next(process)
    job = process.send(infer(job.weights, job.rows.x))
    with pytest.raises(StopIteration) as returned:
        process.send(infer(job.weights, job.rows.x))
    # Balanced accuracies of 1 and 1/2 are shares of 2/3 and 1/3.
    assert_values(returned.value.value, 2 / 3, -2 / 3, 1, 0)


def test_feddf_averages_logits_and_not_probabilities_over_teachers_of_any_width():
    narrow = weights(1, 0, 0, 0, network=Mlp(1, (), 2))
    wide = weights(0, 0, 0, 1, 0, 0, network=Mlp(2, (), 2))
    rows = Rows(torch.tensor([[8.0, 2.0]]), torch.tensor([0]))
    process = feddf.fuse(wide, [narrow, wide], rows, feddf.Options())
    training = process.send([infer(job.weights, job.rows.x) for job in next(process)])
    assert training.streams["batch"].columns["mean_logits"].tolist() == [[4, 1]]


def test_fedgpd_averages_prototypes_by_count_and_keeps_those_of_absent_classes():
    def means(labels, values):
        return ClassMeans.of(torch.tensor(labels), torch.tensor(values).unsqueeze(1))

    uploads = [means([0, 0, 0], [4.0, 4.0, 4.0]), means([0, 2], [0.0, 7.0])]
    prototypes = fedgpd.renewed(means([0, 1], [100.0, 5.0]), uploads)
    assert prototypes.table(3)[0].flatten().tolist() == [3, 5, 7]


@pytest.mark.parametrize(("energy", "rank"), [(0.5, 1), (0.9, 2), (0.97, 3)])
def test_the_svd_keeps_the_fewest_values_that_hold_the_energy(energy, rank):
    # Squares of 16, 9 and 1 hold 61.5%, 96.2% and all of the energy.
    values = torch.tensor([4.0, 3.0, 1.0] + [0.0] * 7)
    left, right = factors(values.diag(), energy)
    assert len(right) == rank
    torch.testing.assert_close(left @ right, (values * (torch.arange(10) < rank)).diag())


@pytest.mark.parametrize("matrix", [torch.eye(10), torch.ones(1, 10)])
def test_a_full_rank_matrix_or_a_vector_goes_whole(matrix):
    (sent,) = factors(matrix, 0.95)
    assert sent.equal(matrix)


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.integers(1, 12), st.integers(1, 12), st.floats(0.01, 1), st.sampled_from([0, 1e-6, 1]))
def test_compression_never_grows_a_change_or_loses_more_than_it_may(rows, columns, energy, scale):
    network = Mlp(rows, (), columns)
    change = Change(scale * Weights.initial(network, 0).values)
    sent = compress(change, network, energy).function()
    error = restored(sent, network).values - change.values
    assert error.square().sum() <= (1 - energy + 1e-5) * change.values.square().sum()
    assert sum(part.numel() for parts in sent.values() for part in parts) <= network.size


@pytest.mark.parametrize(("has", "known_to_have"), [(0, 0), (2, 2), (2, 1), (3, 1), (2, 0)])
def test_a_fedkd_client_catches_up_exactly_though_the_relay_missed_its_replies(has, known_to_have):
    network = Mlp(6, (), 6)
    histories = [fedkd.History(Weights.initial(network, 0))]
    for seed in (1, 2, 3):
        change = Change(Weights.initial(network, seed).values)
        histories.append(histories[-1].after(compress(change, network, 0.01).function()))
    client = SimpleNamespace(state={"mentee": histories[has].mentee, "version": has})
    mentee = fedkd.catch_up(client, histories[-1].download(known_to_have, 0.95), fedkd.Options())
    assert mentee.values.equal(histories[-1].mentee.values)
