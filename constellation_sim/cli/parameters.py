"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

ScenarioName = Annotated[
    str, Parameter(help="A scenario file, or the name of a shipped one (see `list`).")
]
Assignments = Annotated[
    tuple[str, ...],
    Parameter(
        name="--set",
        metavar="KEY=VALUE",
        show_default=False,
        json_list=False,
        help="Change a key, as in links.access.rate_mbps=0.1. Repeat it for more.",
    ),
]
MethodName = Annotated[str | None, Parameter(help="The method, in place of the scenario's.")]
OutFolder = Annotated[
    Path | None, Parameter(help="The folder to write. By default, a new one under runs/.")
]
Overwrite = Annotated[
    bool, Parameter(show_default=False, help="Replace the earlier results in that folder.")
]
Workers = Annotated[
    int | None,
    Parameter(
        validator=validators.Number(gte=1, lte=1024),
        help="Cores to use. By default, all. Results do not depend on it.",
    ),
]
Device = Annotated[str, Parameter(help="cpu, cuda, or auto, which takes a GPU if one works.")]
Flag = Annotated[bool, Parameter(show_default=False)]


def with_options(assignments: tuple[str, ...], **options: str | int | None) -> list[str]:
    """The `--set` texts, then those of the options that stand for a key, such as `--seed`."""
    given = {key: value for key, value in options.items() if value is not None}
    return [*assignments, *(f"{key}={value!r}" for key, value in given.items())]
