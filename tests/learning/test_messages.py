"""Messages weigh what arithmetic says, and codecs lose only what they may."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from learning.losses import ClassMeans
from learning.messages import Codec, pack
from learning.models.networks import Mlp
from learning.rows import Rows
from learning.weights import Change, Weights

HEADER = 64
NETWORK = Mlp(3, (10,), 2)
VALUES = 3 * 10 + 10 + 10 * 2 + 2
vectors = st.lists(st.floats(-100, 100, width=32), min_size=20, max_size=20).map(torch.tensor)


@pytest.mark.parametrize(
    ("codec", "size"), [("none", 4 * VALUES), ("float16", 2 * VALUES), ("int8", VALUES + 4 * 8)]
)
def test_weights_cost_their_values(codec, size):
    message = {"model": Weights.initial(NETWORK, 0), "rows": 7, "name": "é", "nothing": None}
    assert pack(message, Codec(codec), {}).size_bytes == HEADER + size + 8 + 2


def test_raw_rows_are_counted_and_no_codec_touches_them_or_their_labels():
    rows = Rows(torch.randn(5, 3), torch.arange(5), {"soft": torch.rand(5, 4)}, raw=True)
    packet = pack([rows[:2], rows], Codec("float16"), {})
    assert packet.raw_rows == 7
    assert packet.size_bytes == HEADER + 7 * (3 * 4 + 2 + 4 * 2)
    assert torch.equal(packet.value[1].x, rows.x)
    assert torch.equal(packet.value[1].columns["soft"], rows.columns["soft"].half().float())


def test_a_record_keeps_its_type_and_its_integers():
    means = ClassMeans.of(torch.tensor([300, 300, 2]), torch.tensor([[1.0], [3.0], [5.0]]))
    received = pack(means, Codec("int8"), {}).value
    assert (received.classes.tolist(), received.counts.tolist()) == ([2, 300], [1, 2])
    assert received.means.flatten().tolist() == pytest.approx([5, 2])


@given(vectors)
def test_eight_bits_err_by_half_a_step_at_most(values):
    error = (pack(values, Codec("int8"), {}).value - values).abs().max()
    assert error <= (values.max() - values.min()) / 510 + 1e-4


@given(st.lists(vectors, min_size=1, max_size=5))
def test_top_k_owes_exactly_what_it_has_not_sent(changes):
    residuals = {}
    packets = [pack(Change(change), Codec("top_k", 0.1), residuals) for change in changes]
    assert {packet.size_bytes for packet in packets} == {HEADER + 2 * 8}
    assert all(packet.value.values.count_nonzero() <= 2 for packet in packets)
    sent = sum(packet.value.values for packet in packets)
    torch.testing.assert_close(sent + sum(residuals.values()), sum(changes), atol=1e-3, rtol=0)


def test_top_k_thins_the_change_of_weights_and_never_the_weights():
    download = Weights.initial(NETWORK, 0)
    change = torch.full((VALUES,), 0.001).index_fill(0, torch.tensor([5]), 1.0)
    upload, codec = download + Change(change), Codec("top_k", 0.01)
    received = pack(upload, codec, {}, download).value
    torch.testing.assert_close((received - download).values, change.round())
    assert torch.equal(pack(upload, codec, {}).value.values, upload.values)


def test_what_cannot_be_measured_cannot_be_sent():
    with pytest.raises(TypeError, match="cannot hold a Linear"):
        pack((1, torch.nn.Linear(1, 1)), Codec(), {})
