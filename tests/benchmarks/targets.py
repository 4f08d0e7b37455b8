"""The rows that have a target: a ratio to plain PyTorch or to the release, or a limit."""

from pathlib import Path

from tests.benchmarks import inputs
from tests.benchmarks.processes import outside

GPU_TARGET = 20


def verdict(met):
    return "met" if met else "MISSED"


def faster(ours, other, name, target):
    if other.failure:
        return f"no ratio to {name}"
    ratio = other.seconds / ours.seconds
    return f"{ratio:.2f} x the speed of {name} (target {target:.2g}, {verdict(ratio >= target)})"


def as_accurate(ours, plain):
    if ours.failure or plain.failure:
        return ""
    points = 100 * (ours.accuracy - plain.accuracy)
    return f"{points:+.2f} points (within 0.5, {verdict(abs(points) <= 0.5)})"


def given_or_own(bench, given, own):
    """The third-party scenario if it is there, or else one of the same size."""
    scenario = outside(given) or own
    bench.say(f"  ({Path(scenario).name}, {'synthetic' if scenario == own else 'given'})")
    return scenario


def yardstick(bench):
    scenario = given_or_own(bench, "acceptance/yardstick.yaml", "table.yaml")
    table = {"data__file": inputs.table("table.parquet")}
    plain = bench.show("plain PyTorch", bench.plain("table", table["data__file"]))
    for precision, target in (("float32", 5), ("bfloat16", 6)):
        if bench.device == "cpu" and precision == "bfloat16" and not inputs.has_bfloat16():
            bench.say("  bfloat16: not measured, since this processor has no instructions for it")
            continue
        ours = bench.run(scenario, training__precision=precision, **table)
        remarks = [as_accurate(ours, plain), _against_plain(bench, ours, plain, target)]
        if bench.device == "cpu" and precision == "float32":
            old = bench.show("release", bench.run(scenario, tree=bench.release, **table))
            remarks.append(faster(ours, old, "the release", 1.4))
        bench.show(precision, ours, *remarks)
    _further_rounds(bench, scenario, 10, plain, training__precision="float32", **table)


def _further_rounds(bench, scenario, rounds, plain, **changes):
    """Starting takes most of a short run on a GPU, so compare what further rounds add, too."""
    if bench.device == "cpu":
        return
    short = bench.run(scenario, **changes)
    long = bench.run(scenario, training__rounds=4 * rounds, **changes)
    added = long._replace(seconds=long.seconds - short.seconds)
    same = plain._replace(seconds=3 * rounds * plain.round_s)
    remark = f"each further round at {faster(added, same, 'plain', GPU_TARGET)}"
    bench.show("four times the rounds", long, remark)


def _against_plain(bench, ours, plain, cpu_target):
    return faster(ours, plain, "plain", cpu_target if bench.device == "cpu" else GPU_TARGET)


def cnn(bench):
    scenario = given_or_own(bench, "targets/cnn.yaml", "images.yaml")
    images = outside("data/mnist/digits.npz") or inputs.images("images.npz")
    plain = bench.show("plain PyTorch", bench.plain("images", images))
    ours = bench.run(scenario, data__file=images)
    remarks = as_accurate(ours, plain), _against_plain(bench, ours, plain, 2)
    bench.show("a user's convolutional network", ours, *remarks)
    _further_rounds(bench, scenario, 40, plain, data__file=images)


def _relay(method, target):
    def row(bench):
        scenario = given_or_own(bench, "acceptance/relay.yaml", "afdl-relay")
        old = bench.show("release", bench.run(scenario, method=method, tree=bench.release))
        ours = bench.run(scenario, method=method)
        bench.show(method, ours, faster(ours, old, "the release", target))

    return row


def wide(bench):
    inputs.table("wide.parquet", rows_per_client=250, channels=1000, classes=5)
    fedavg = bench.show("fedavg", bench.run("wide.yaml"))
    ours = bench.run("wide.yaml", method="sketch")
    bench.show("sketch with 1,000 channels", ours, faster(ours, fedavg, "fedavg", 1 / 3))


def _ten_thousand(method, target):
    def row(bench):
        scenario = given_or_own(bench, "targets/ten-thousand.yaml", "ten-thousand.yaml")
        if bench.device == "cpu":
            old = bench.show("release, fedavg", bench.run(scenario, tree=bench.release))
            ours = bench.run(scenario, method=method)
            remark = faster(ours, old, "the release", target)
        else:
            plain = bench.plain("fleet", 2)
            plain = plain._replace(seconds=plain.seconds + 18 * plain.round_s, accuracy=None)
            bench.show("plain PyTorch, scaled up from 2 rounds", plain)
            ours = bench.run(scenario, method=method)
            remark = faster(ours, plain, "plain", GPU_TARGET)
        bench.show(method, ours, remark, f"under 4 GB, {verdict(ours.memory_gb < 4)}")

    return row


def _grid(method):
    def row(bench):
        ours = bench.run("mesh.yaml", method=method)
        bench.show(f"{method}, 1,584 satellites", ours, f"under 60 s, {verdict(ours.seconds < 60)}")

    return row


def workers(bench):
    for name, scenario, changes in (
        ("afdl", "afdl-relay", {}),
        ("a user's network", "images.yaml", {"data__file": inputs.images("images.npz")}),
    ):
        logs = []
        for count in (1, 3):
            options = "--no-figures", "--workers", count
            timing = bench.product("run", scenario, *options, training__rounds=2, **changes)
            files = (*Path("out").rglob("*.csv"), *Path("out").rglob("*.safetensors"))
            logs.append({file: file.read_bytes() for file in files if not timing.failure})
        equal = logs[0] and logs[0] == logs[1]
        bench.show(name, timing, f"equal logs with 1 and 3 workers, {verdict(equal)}")


ROWS = {
    "yardstick": yardstick,
    "cnn": cnn,
    "relay-sketch": _relay("sketch", 4),
    "relay-afdl": _relay("afdl", 2),
    "wide": wide,
    "ten-thousand": _ten_thousand("fedavg", 2),
    **{f"ten-thousand-{m}": _ten_thousand(m, 1 / 3) for m in ("afdl", "sketch", "fedbuff")},
    **{method: _grid(method) for method in ("gossip", "fedisl")},
    "workers": workers,
}
