"""Set on validation rows how readily `sketch` raises an alarm, and how sure it sounds."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import softplus

SHARPNESSES = tuple(2.0**power for power in range(0, -7, -1))
"""Densities overstate their evidence, so logits are multiplied by one of these."""
BIASES = (0.0, *(2 ** (step / 2) for step in range(-2, 15)))
"""What may be added to the normal class's log density to lower the loss."""
STEPS_PER_DOUBLING = 8
"""A bias is rounded up to these steps, so that a large fleet shares a few models."""
WORST_LOSS = 5.0
"""In nats. One mislabelled row cannot cost more."""
FLOPS_PER_LOGIT = 10 * len(SHARPNESSES) * len(BIASES)


class Calibration(NamedTuple):
    bias: float
    sharpness: float
    loss: float
    """The cross-entropy, with classes weighted equally but for `normal_share`."""


def calibration(logits: Tensor, y: Tensor, normal: int | None, normal_share: float) -> Calibration:
    """The bias and sharpness with the lowest loss, for log densities of labelled rows."""
    sizes = torch.bincount(y, minlength=logits.shape[1]).double()
    shares = (sizes > 0) / sizes.count_nonzero()
    if normal is not None and 0 < shares[normal] < normal_share:
        shares *= (1 - normal_share) / (1 - shares[normal])
        shares[normal] = normal_share
    weights = shares[y] / sizes[y]
    is_normal = torch.arange(logits.shape[1]) == (-1 if normal is None else normal)
    has_both = 0 < sizes[is_normal].sum() < len(y)
    biases = torch.tensor(BIASES if has_both else BIASES[:1], dtype=torch.float64)

    # Axes: sharpness, bias, row. Each row's loss is softplus(its rivals' lead).
    sharpness = torch.tensor(SHARPNESSES, dtype=torch.float64)[:, None, None]
    leads = logits.double() - logits.gather(1, y[:, None])
    leads.scatter_(1, y[:, None], -torch.inf)
    of_faults = (sharpness * leads[:, ~is_normal]).logsumexp(2)[:, None]
    of_normal = (sharpness * leads[:, is_normal]).logsumexp(2)[:, None]
    shift = sharpness * biases[:, None]
    rivals = torch.logaddexp(of_faults - shift * is_normal[y], of_normal + shift)
    losses = softplus(rivals).clamp(max=WORST_LOSS) @ weights
    row, column = divmod(int(losses.argmin()), len(biases))
    return Calibration(float(biases[column]), SHARPNESSES[row], float(losses.min()))


def least_bias(logits: Tensor, y: Tensor, normal: int | None, rate: float) -> float:
    """The bias that holds false alarms to `rate` of the normal rows, rounded up to a whole row."""
    own = logits[y == normal] if normal is not None else logits[:0]
    allowed = math.ceil(rate * len(own))
    if normal is None or allowed >= len(own):
        return 0.0
    lead = float((own.amax(1) - own[:, normal]).sort(descending=True).values[allowed])
    if lead <= 0:
        return 0.0
    return float(2 ** (math.floor(STEPS_PER_DOUBLING * math.log2(lead) + 1) / STEPS_PER_DOUBLING))
