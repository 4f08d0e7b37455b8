"""The `study` block of a scenario: which runs to make, and how to compare them."""

from math import prod
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from constellation_sim.contacts.settings import MAX_HORIZON_H
from learning.inputs.settings import Settings
from learning.scoring.names import FINAL_SCORES, MISSION_SCORES, SCORES

MAX_SEED = 2**32 - 1
MAX_RUNS = 100_000

Seed = Annotated[int, Field(ge=0, le=MAX_SEED)]
Values = Annotated[tuple[Any, ...], Field(min_length=1)]
WITHIN = "within_h"
if TYPE_CHECKING:
    Target = str
    Column = str
else:
    _RISING = [name for name, score in SCORES.items() if score.higher_is_better]
    Target = Literal[*_RISING, *MISSION_SCORES, WITHIN]
    Column = Literal[*FINAL_SCORES, "seeds", "hours", "mb"]


class Find(Settings):
    """A search for the value of one key that just meets the target."""

    smallest: str | None = None
    """The dotted key whose smallest sufficient value is wanted, such as a link's rate."""
    largest: str | None = None
    """In place of `smallest`, the key whose largest tolerable value is wanted."""
    between: tuple[float, float]
    """The lowest and the highest value to try."""
    tolerance: float = Field(0.05, ge=1e-6, le=1)
    """The search ends when the two ends of its bracket differ by at most this share."""
    scan: int = Field(5, ge=2, le=1000)
    """How many values, spread over the range, are tried before bisecting."""
    share_of_seeds: float = Field(1, gt=0, le=1)
    """A value meets the target if at least this share of the seeds do."""

    @property
    def key(self) -> str:
        return self.smallest or self.largest or ""

    @model_validator(mode="after")
    def _is_one_range(self) -> Self:
        if bool(self.smallest) == bool(self.largest):
            raise ValueError("give one of `smallest` and `largest`, with the key to search")
        if self.between[0] >= self.between[1]:
            raise ValueError("`between` needs two different values, the lower one first")
        return self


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
    target: dict[Target, Annotated[float, Field(ge=0)]] | None = None
    """One score with its value and, as `within_h`, perhaps a deadline in hours. The tables give the
    hours and MB that it takes to get there."""
    find: Find | None = None
    """Search for the value of a key that just meets `target`, in each case and combination of
    `vary`."""
    start_within_h: float | None = Field(None, gt=0, le=MAX_HORIZON_H)
    """Each seed enters the orbits at a time drawn from this span, the same for all methods. It is
    added to `orbit_offset_h`."""
    baseline: str | None = None
    """The case or method that the others are compared with."""
    labels: dict[str, Annotated[str, Field(min_length=1)]] = Field(default_factory=dict)
    """What tables and figures call a varied key, a method, a case or a value that is a word."""
    columns: Annotated[tuple[Column, ...], Field(min_length=1)] | None = None
    """The columns of the table of scores, in order."""

    @property
    def score_target(self) -> dict[str, float] | None:
        """The target without its deadline."""
        return self.target and {k: value for k, value in self.target.items() if k != WITHIN}

    def seed_list(self, first: int) -> tuple[int, ...]:
        """The seeds to run, for a scenario whose own seed is `first`."""
        if isinstance(self.seeds, int):
            return tuple(range(first, first + self.seeds))
        return self.seeds

    @property
    def run_count(self) -> int:
        """With `find`, that of its scan."""
        grid = prod(len(values) for values in [*self.vary.values(), *self.tune.values()])
        grid *= self.find.scan if self.find else 1
        return max(len(self.cases), 1) * grid * len(self.seed_list(0))

    @field_validator("target")
    @classmethod
    def _is_one_target(cls, target: dict[str, float] | None) -> dict[str, float] | None:
        if target is None:
            return None
        if len(names := target.keys() - {WITHIN}) != 1:
            raise ValueError(
                f"names {len(names)} scores; give one, as in `server_accuracy: 0.8`, and set any"
                " that is inherited to null"
            )
        (name,) = names
        if FINAL_SCORES[name].is_share and not 0 < target[name] <= 1:
            raise ValueError(f"`{name}` is a share; give more than 0 and at most 1, as 0.8 for 80%")
        if target.get(WITHIN) == 0:
            raise ValueError(f"`{WITHIN}` is 0; give some hours, or remove it")
        if WITHIN in target and name in MISSION_SCORES:
            raise ValueError(
                f"`{name}` is known only when a run ends; set `duration_h` in place of `{WITHIN}`"
            )
        return target

    @model_validator(mode="after")
    def _is_one_grid(self) -> Self:
        seeds = self.seed_list(0)
        if len(set(seeds)) < len(seeds):
            raise ValueError("`seeds` lists a seed twice; keep one")
        if both := sorted(self.vary.keys() & self.tune.keys()):
            raise ValueError(f"`{both[0]}` is under both `vary` and `tune`; keep one")
        if self.find and not self.target:
            raise ValueError("`find` needs a `target`, as in `target: {server_accuracy: 0.8}`")
        if self.find and self.find.key in {*self.vary, *self.tune}:
            raise ValueError(f"`find` searches `{self.find.key}`; take it out of `vary` and `tune`")
        if self.run_count > MAX_RUNS:
            raise ValueError(
                f"the study has more than {MAX_RUNS:,} runs; use fewer seeds or values, or split it"
            )
        return self
