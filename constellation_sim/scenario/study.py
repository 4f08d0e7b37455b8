"""The `study` block of a scenario: which runs to make, and how to compare them."""

from math import prod
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from learning.inputs.settings import Settings
from learning.scoring.names import SCORES

MAX_SEED = 2**32 - 1
MAX_RUNS = 100_000

Seed = Annotated[int, Field(ge=0, le=MAX_SEED)]
Values = Annotated[tuple[Any, ...], Field(min_length=1)]
if TYPE_CHECKING:
    Target = str
else:
    Target = Literal[*(name for name, score in SCORES.items() if score.higher_is_better)]


class StudySettings(Settings):
    """Many runs: every case, with every combination of `vary` and `tune`, under every seed."""

    seeds: (
        Annotated[int, Field(ge=1, le=MAX_RUNS)] | Annotated[tuple[Seed, ...], Field(min_length=1)]
    ) = 1
    """A list of seeds, or how many, counted up from the scenario's `seed`."""
    vary: dict[str, Values] = Field(default_factory=dict)
    """Dotted keys, each with its values. Every combination is run and reported."""
    cases: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """Labels, each with the dotted keys that it changes. Each case is crossed with `vary`."""
    tune: dict[str, Values] = Field(default_factory=dict)
    """Dotted keys, each with its values, of which the best by validation score is reported."""
    target: dict[Target, Annotated[float, Field(gt=0, le=1)]] | None = Field(
        None, min_length=1, max_length=1
    )
    """One score and its value. The tables give the hours and MB that it takes to get there."""
    baseline: str | None = None
    """The case or method that the others are compared with."""

    def seed_list(self, first: int) -> tuple[int, ...]:
        """The seeds to run, for a scenario whose own seed is `first`."""
        if isinstance(self.seeds, int):
            return tuple(range(first, first + self.seeds))
        return self.seeds

    @property
    def run_count(self) -> int:
        grid = prod(len(values) for values in [*self.vary.values(), *self.tune.values()])
        return max(len(self.cases), 1) * grid * len(self.seed_list(0))

    @model_validator(mode="after")
    def _is_one_grid(self) -> Self:
        seeds = self.seed_list(0)
        if len(set(seeds)) < len(seeds):
            raise ValueError("`seeds` lists a seed twice; keep one")
        if both := sorted(self.vary.keys() & self.tune.keys()):
            raise ValueError(f"`{both[0]}` is under both `vary` and `tune`; keep one")
        if self.run_count > MAX_RUNS:
            raise ValueError(
                f"the study has more than {MAX_RUNS:,} runs; use fewer seeds or values, or split it"
            )
        return self
