"""Each client's share of each class."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from learning.data.settings import SourceSettings
from learning.data.splitting.partition import class_shares, ordered_classes
from learning.inputs.errors import SettingError
from tests.data.builders import holders

TWO_PLATFORMS = {"small": [0, *range(1, 11)], "large": [0, *range(11, 21)]}


@given(st.integers(3, 20), st.integers(0, 99))
def test_every_fault_is_held_and_only_on_its_platform(clients_a_platform, seed):
    clients = holders(2 * clients_a_platform, ("small", "large"))
    shares = class_shares(SourceSettings(faults_per_client=(3, 4)), clients, TWO_PLATFORMS, 0, seed)
    assert np.allclose(shares.sum(axis=0), 1)
    assert np.allclose(shares[:, 0], 1 / len(clients))
    assert set(np.count_nonzero(shares[:, 1:], axis=1)) <= {3, 4}
    assert not shares[0::2, 11:].any()
    assert not shares[1::2, 1:11].any()


@pytest.mark.parametrize("alpha", [0.3, 10])
def test_dirichlet_shares_have_the_variance_of_the_distribution(alpha):
    clients = 10
    shares = class_shares(
        SourceSettings(dirichlet_alpha=alpha), holders(clients), {"bus": range(800)}, None, 0
    )
    variance = (clients - 1) / (clients**2 * (clients * alpha + 1))
    assert shares.var() == pytest.approx(variance, rel=0.1)


@pytest.mark.parametrize(("count", "message"), [(1, "cannot hold all"), (6, "has only 5")])
def test_an_impossible_number_of_faults_is_refused(count, message):
    with pytest.raises(SettingError, match=message):
        class_shares(SourceSettings(faults_per_client=count), holders(2), {"bus": range(6)}, 0, 0)


def test_classes_are_ordered_with_normal_first():
    names = ["mode 10", "Nominal", "mode 2", "MODE_2"]
    assert ordered_classes(names, None) == (["Nominal", "mode 2", "mode 10"], 0)
