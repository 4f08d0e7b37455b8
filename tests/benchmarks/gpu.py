"""Check every built-in method on a GPU against the CPU, then time it beside plain PyTorch there."""

import sys
import time

import torch

from learning.inputs.errors import InputError
from learning.methods.registry import BUILT_IN, options_model
from learning.training.graphs import WORTH_CAPTURING_STEPS
from learning.training.inference import CPU, logits_of
from learning.training.trainer import choose_device
from tests.benchmarks.compare import measure, parser
from tests.benchmarks.processes import Bench
from tests.benchmarks.targets import verdict
from tests.fleet.bench import simulate

TIMED_ROWS = ("yardstick", "cnn", "ten-thousand")
TOLERANCE = 0.01
"""Of a model's largest logit. Rounding should stay far below it, and lost steps far above."""
_STEPS = dict.fromkeys(("relay_steps", "steps", "distillation_steps"), WORTH_CAPTURING_STEPS)
BRIEF = _STEPS | {"least_steps": 0}


def deployed_logits(method, device):
    """Of the server and each client, after two rounds whose jobs are long enough to be replayed."""
    options = {key: BRIEF[key] for key in BRIEF.keys() & options_model(method).model_fields}
    # ReLU's kink would turn a difference in the last bit into one of a whole gradient.
    platform = {"dropout": 0.1, "activation": "tanh"}
    run = simulate(method, options, platform=platform, device=device, batch_size=3)
    if (ending := run.summary["stop_reason"]) != "finished":
        raise RuntimeError(f"the run ended as `{ending}`")
    held = [*run.outcome.server.values(), *(own.deployed for own in run.outcome.satellites)]
    x = torch.randn(64, 6, generator=torch.Generator().manual_seed(0))
    return [logits_of(weights, x[:, : weights.network.inputs]) for weights in held]


def gap(method, device):
    pairs = zip(deployed_logits(method, CPU), deployed_logits(method, device), strict=True)
    gaps = [(theirs - ours).abs().max() / ours.abs().max() for ours, theirs in pairs]
    return float(torch.stack(gaps).max())


def check_methods(bench, device):
    bench.say(f"methods: logits beside the CPU's, as a share of the largest (at most {TOLERANCE})")
    for method in BUILT_IN:
        try:
            share = gap(method, device)
            agrees, words = share <= TOLERANCE, f"{share:.1e}"
        except Exception as error:  # the other methods are still worth checking
            agrees, words = False, f"{type(error).__name__}: {error}"
        bench.failures += not agrees
        bench.say(f"  {method:<16}{words}, {verdict(agrees)}")


def main(arguments=None):
    given = parser(__doc__, limit_s=1800).parse_args(arguments)
    try:
        device = choose_device("cuda")
    except InputError as error:
        reason = str(error).removesuffix("; use --device cpu")
        print(f"No GPU can be used, so nothing was checked or timed: {reason}.", file=sys.stderr)
        return 2
    bench = Bench(given.results, given.limit_s, device.type)
    card = torch.cuda.get_device_name(device)
    bench.say(f"# {time.strftime('%F %R')}, {card}, PyTorch {torch.__version__}")
    check_methods(bench, device)
    measure(bench, TIMED_ROWS)
    return int(bench.failures > 0)


if __name__ == "__main__":
    sys.exit(main())
