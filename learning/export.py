"""A saved model as one ONNX file, from raw telemetry to the answers that `diagnose` gives."""

import json
import logging
import math
import warnings
from typing import Any

import torch
from torch import Tensor, nn

from learning.data.dataset import SCALED_LIMIT
from learning.data.features import Features, features_of, tapers
from learning.data.sources.recordings.signals import window_signals
from learning.deployed import Deployed
from learning.diagnose import NO_ANSWER
from learning.guard import UNKNOWN, answers
from learning.inputs.errors import InputError, first_line
from learning.inputs.extras import require_extra
from learning.scoring.alarms import ROWS_IN_A_ROW

OPSET = 18
INPUT, OUTPUTS = "telemetry", ("class", "confidence")
EXAMPLE_ROWS = 3
PREPARATION = ("fill_values", "hold_last", "sample_rate_hz", "stride", "arrays")
"""What the training data's reading says of the steps that come before the file's input."""


def require_onnx() -> None:
    require_extra("onnx", "`export`", "onnx", "onnxscript")


def description(model: Deployed) -> dict[str, Any]:
    """What flight software must know in order to feed the file, and to read its answers."""
    index = model.index
    axes, shape, names = _input(model)
    return {
        "input": {
            "name": INPUT,
            "type": "float64",
            "axes": ["rows", *axes],
            "shape": [None, *shape],
            "channels": names,
            "derived": features.kind if (features := _features(model)) else None,
            **{key: index.reading[key] for key in PREPARATION if key in index.reading},
        },
        "outputs": dict(zip(OUTPUTS, ("int64", "float32"), strict=True)),
        "classes": index.classes,
        "normal": index.normal,
        "unknown": UNKNOWN if model.guard else None,
        "no_answer": NO_ANSWER,
        "rows_for_an_alarm": ROWS_IN_A_ROW,
    }


def onnx_bytes(model: Deployed) -> bytes:
    """The file's metadata hold its `description`."""
    pipeline = _Pipeline(model).eval()
    example = torch.ones(EXAMPLE_ROWS, *_input(model)[1], dtype=torch.float64)
    # What the networks cache in their first pass must be real tensors, not the exporter's.
    pipeline(example)
    for name in ("torch.onnx", "onnxscript"):
        logging.getLogger(name).setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                pipeline,
                (example,),
                input_names=[INPUT],
                output_names=OUTPUTS,
                dynamic_shapes=({0: "rows"},),
                opset_version=OPSET,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = first_line(error.__cause__ or error)
        raise InputError(f"{model.file}: PyTorch cannot export this network: {cause}") from error
    assert program
    proto = program.model_proto
    if not proto.graph.input[0].type.tensor_type.shape.dim[0].dim_param:
        raise InputError(
            f"{model.file}: the network fixes the number of rows; in its code, write x.shape[0] "
            "for len(x)"
        )
    for node in proto.graph.node:
        node.ClearField("metadata_props")  # stack traces, with the paths of this installation
    proto.metadata_props.add(key="description", value=json.dumps(description(model)))
    return bytes(proto.SerializeToString())


def _features(model: Deployed) -> Features | None:
    return features_of(model.index.reading, model.platform.channels, model.platform_name)


def _input(model: Deployed) -> tuple[list[str], list[int], list[str]]:
    """The axes of one row, their lengths, and the names along the axis of channels."""
    features, channels = _features(model), model.platform.channels
    if window := model.index.reading.get("window"):
        names = features.inputs if features else window_signals(channels, window)
        return ["channels", "samples"], [len(names), window], list(names)
    if features:
        return ["samples", "channels"], [features.samples, len(features.inputs)], [*features.inputs]
    return ["channels"], [len(channels)], list(channels)


class _Pipeline(nn.Module):
    """Rows are derived and scaled in float64, which keeps a small spread on a large offset."""

    def __init__(self, model: Deployed) -> None:
        super().__init__()
        self._model, self._features = model, _features(model)

    def forward(self, telemetry: Tensor) -> tuple[Tensor, Tensor]:
        model, features = self._model, self._features
        if features is None:
            raw = telemetry.flatten(1)
        else:
            raw = (_history if features.kind == "history" else _spectrum)(telemetry, features)
        whole = (~(raw.abs() < math.inf)).double().sum(1) == 0
        scaled = (raw - _doubles(model.platform.mean)) / _doubles(model.platform.scale)
        x = torch.where(whole[:, None], scaled.float().clamp(-SCALED_LIMIT, SCALED_LIMIT), 0)
        labels, confidence = answers(
            model.weights, model.guard, x, model.platform.channels, model.index.spares
        )
        labels = torch.where(whole, labels, NO_ANSWER)
        return labels, torch.where(labels < 0, 0, confidence)


def _doubles(values: list[float]) -> Tensor:
    return torch.tensor(values, dtype=torch.float64)


def _history(samples: Tensor, features: Features) -> Tensor:
    """`features.moments` and `Features.apply`, where samples from before a series began are NaN."""
    steps = (samples[:, 1:] - samples[:, :-1]).square()
    squares = torch.where(steps.isnan(), _doubles(features.usual), steps).mean(1)
    present = ~samples.isnan()
    mean = torch.where(present, samples, 0).sum(1) / present.double().sum(1)
    return torch.cat([samples[:, -1], mean, (squares + _doubles(features.floor)).log() / 2], 1)


def _spectrum(windows: Tensor, features: Features) -> Tensor:
    shapes = tapers(features.samples)
    moved = windows - windows[..., :1]
    level = (moved * _doubles((shapes[0] / shapes[0].sum()).tolist())).sum(2, keepdim=True)
    transforms = torch.fft.rfft(
        ((moved - level)[:, :, None] * _doubles(shapes.tolist())).flatten(1, 2)
    )
    each = torch.view_as_real(transforms).square().sum(3)
    waves = (each[:, ::2, 1:] + each[:, 1::2, 1:]) / 2
    power = torch.cat([(windows[..., :1] + level).square(), waves], 2).flatten(1)
    return (power + _doubles(features.floor)).log()
