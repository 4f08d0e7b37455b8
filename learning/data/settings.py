"""The `data` block of a scenario: one model for each source."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from learning.data.layout import FileLayout, FillValues, TableLayout, as_list
from learning.inputs.settings import InputPath, Settings

MAX_ROWS_PER_CLIENT = 10_000_000


def _as_text(value: object) -> object:
    """Let `normal: 0` and `train: false` be written as they stand in the table."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value) if isinstance(value, int | float) else value


Name = Annotated[str, BeforeValidator(_as_text)]
Names = Annotated[tuple[Name, ...], BeforeValidator(as_list)]
SomeNames = Annotated[tuple[Name, ...], Field(min_length=1), BeforeValidator(as_list)]


class SourceSettings(Settings):
    """The keys of every source."""

    channels: dict[str, SomeNames] = Field(default_factory=dict)
    """For each platform, the channels that it reads. A platform that is left out reads all, but
    for `adcs` all of its type (`large`, else small), and for `esa` a `small` one the first 50."""
    faults: dict[str, Names] = Field(default_factory=dict)
    """For each platform, the faults that it can have. A platform that is left out has all, but
    for `adcs` all of its type, and for `esa` `small` has the first five and `large` the rest."""
    faults_per_client: tuple[int, int] | None = None
    """How many of its platform's faults a client holds: a number, or [fewest, most]. Else all."""
    dirichlet_alpha: float | None = Field(None, ge=0.001, le=1e6)
    """Divide each fault in Dirichlet shares, the more uneven the smaller this is. Else evenly."""
    rows_per_client: int | None = Field(None, ge=10, le=MAX_ROWS_PER_CLIENT)
    """The most rows for a client, counted before the split. Without it, all rows are used."""
    test_fraction: float = Field(0.3, gt=0, lt=1)
    """Share of all rows that is kept for testing."""
    validation_fraction: float = Field(0.1, ge=0, lt=1)
    """Share of all rows that clients keep for validation."""
    reference_fraction: float = Field(0.05, ge=0, lt=1)
    """Share of all rows that the relay holds from launch."""

    @property
    def train_fraction(self) -> float:
        return 1 - self.test_fraction - self.validation_fraction - self.reference_fraction

    @field_validator("faults_per_client", mode="before")
    @classmethod
    def _number_as_range(cls, value: object) -> object:
        return (value, value) if isinstance(value, int) else value

    @field_validator("faults_per_client")
    @classmethod
    def _ordered_range(cls, value: tuple[int, int] | None) -> tuple[int, int] | None:
        if value and not (0 <= value[0] <= value[1] and value[1] > 0):
            raise ValueError("write a number above 0, or [fewest, most] such as [3, 4]")
        return value

    @model_validator(mode="after")
    def _rows_left_for_training(self) -> Self:
        if self.train_fraction < 0.01:
            raise ValueError(
                "test_fraction, validation_fraction and reference_fraction leave no rows for "
                "training; make their sum at most 0.99"
            )
        return self


class SeriesSettings(SourceSettings):
    """The keys of the sources whose rows are samples that follow each other in time."""

    history: int = Field(1, ge=1, le=65_536)
    """Samples up to and with a row that are summarised into it: each channel gains its mean, and
    the logarithm of the size of its steps. With 1, a row is one raw sample."""


class LiveSettings(SeriesSettings):
    """The keys of the sources whose rows can arrive during the run."""

    arrival: Literal["archive", "live"] | None = None
    """`archive` has every row on board at launch. With `live`, only those from before `start` are,
    and each later row reaches its satellite at its own time. Without it, `live` if a table's dates
    run past a stated `start`, and else `archive`."""
    label_delay_h: float = Field(0.5, ge=0, le=1e6)
    """With live rows, the time from an event's end until its satellite has the label."""
    new_faults: Names = ()
    """With live rows, faults that are left out of the archive. A table's other faults are new too,
    if they first occur after `start`."""
    spare_classes: int = Field(8, ge=0, le=1000)
    """With live rows, the outputs that every classifier keeps spare for new faults."""


class PoolSettings(SeriesSettings):
    """The keys of the sources whose rows are split and partitioned from one pool."""

    split: Literal["grouped", "random", "time"] = "grouped"
    """`grouped` keeps episodes, events and blocks of time together. `time` trains on the past and
    tests on the last `test_fraction` of the rows. `random` splits by row, which flatters the scores
    when neighbouring rows are alike."""

    @model_validator(mode="after")
    def _history_needs_neighbours(self) -> Self:
        if self.history > 1 and self.split == "random":
            raise ValueError(
                "`split: random` parts each row from its neighbours, and `history` may not reach "
                "across a split; remove one of the two"
            )
        return self


class OwnDataSettings(SourceSettings):
    """The keys of the sources that read the user's own data."""

    normal: Name | None = None
    """The class that is no fault. Without it, the class `normal` or `nominal`, if there is one."""
    ignore: Names = ()
    """Columns or signals that are no inputs."""


class RowSettings(OwnDataSettings, PoolSettings, LiveSettings):
    """The keys of the sources that give a table of the user's own rows."""

    test_from: float | datetime | None = None
    """Train on the past, and test on the rows from this time on: a date, or a number."""
    test_clients: Names = ()
    """Held-out satellites, by name or catalogue number: the test rows are all of their rows."""

    @model_validator(mode="after")
    def _one_choice_of_test_rows(self) -> Self:
        by_time = self.split == "time" or self.test_from is not None
        if by_time + bool(self.test_clients) + bool(getattr(self, "test_rows", None)) > 1:
            raise ValueError(
                "choose the test rows in one way: by time (`split: time`, `test_from`), by "
                "`test_clients`, or by `test_rows`"
            )
        return self


class AdcsEvent(Settings):
    """A fault that strikes one satellite during the run."""

    node: Name
    """The client, by name or catalogue number."""
    fault: Name
    """One of its platform's faults."""
    start_h: float = Field(ge=0, le=1e6)
    """Hours from `start`. It is rounded up to the start of an episode, which lasts 4 minutes."""
    duration_h: float | None = Field(None, gt=0, le=1e6)
    """It is rounded up to whole episodes. Without it, one episode."""


class AdcsSettings(LiveSettings):
    """Synthetic telemetry from a simulated attitude control system."""

    source: Literal["adcs"]
    """Selects this source."""
    rows_per_client: int = Field(3000, ge=10, le=MAX_ROWS_PER_CLIENT)
    """Rows made for each client, counted before the split. With live rows, those of the archive."""
    events_per_day: float = Field(1, ge=0, le=100)
    """With live rows, how often each satellite has one of its platform's faults that are not new,
    at random."""
    events: tuple[AdcsEvent, ...] = Field((), max_length=10_000)
    """With live rows, the faults that strike at stated times."""

    @model_validator(mode="after")
    def _events_need_a_clock(self) -> Self:
        if (self.events or self.new_faults) and self.arrival != "live":
            raise ValueError("`events` and `new_faults` need rows that arrive; set `arrival: live`")
        return self


class EsaSettings(PoolSettings):
    """Mission 1 of the ESA Anomaly Dataset."""

    source: Literal["esa"]
    """Selects this source."""
    file: InputPath
    """The official archive, its unpacked folder, or the benchmark's preprocessed CSV."""
    trust_pickles: bool = False
    """Load channel files that are not from the official archive. Loading a pickle runs code."""
    cache: InputPath | None = None
    """The folder in which the prepared table is kept. Without it, `constellation-sim` in
    `$XDG_CACHE_HOME`, or else in `~/.cache`."""


class TableSettings(TableLayout, RowSettings):
    """Your own telemetry, with one row for each sample."""

    source: Literal["table"]
    """Selects this source."""
    file: InputPath
    """A CSV, Parquet or Excel file, or a glob with one file for each satellite, named after it."""
    label: Name | None = None
    """The column that holds each row's class. Without it or `labels`, every row counts as normal,
    and the run fits only the guard, which flags rows that are unlike them."""
    labels: InputPath | None = None
    """In place of `label`: an anomaly log with the columns satellite, start, end and fault."""
    time: Name | None = None
    """The column that orders the rows. Without it, the only column of timestamps, or file order."""
    client: Name | None = None
    """The column that says which client holds each row, by name or catalogue number."""
    episode: Name | None = None
    """The column whose equal values mark rows that must stay together, such as one pass."""
    test_rows: dict[Name, SomeNames] | None = Field(None, min_length=1, max_length=1)
    """The table's own test split, as {column: value or values}. The column is no input."""
    missing: Literal["refuse", "drop"] = "refuse"
    """What happens to a row with an empty or infinite input. The results count dropped rows."""

    @property
    def labelled(self) -> bool:
        return self.label is not None or self.labels is not None

    @model_validator(mode="after")
    def _one_kind_of_label(self) -> Self:
        if self.label is not None and self.labels is not None:
            raise ValueError(
                "give either `label`, the column of classes, or `labels`, an anomaly log"
            )
        return self


class RecordingsClient(Settings):
    """The recordings of which one client gets a part."""

    conditions: Names = ()
    """Its working conditions. Without them, all."""
    classes: Names = ()
    """Its classes. Without them, all of its platform."""


class RecordingsSettings(FileLayout, OwnDataSettings):
    """Signal files, cut into windows."""

    source: Literal["recordings"]
    """Selects this source."""
    file: InputPath
    """The manifest: file, label, and optionally variable, condition and sample_rate_hz."""
    sample_rate_hz: float | None = Field(None, gt=0)
    """The rate to which all recordings are resampled. Without it, their rates must agree."""
    window: int = Field(100, ge=1, le=65_536)
    """Samples in a window, which is one row."""
    features: Literal["samples", "spectrum"] = "samples"
    """What a row holds: the window's samples, or the logarithm of its power spectrum."""
    stride: int | None = Field(None, ge=1)
    """Samples from one window's start to the next. Without it, windows do not overlap."""
    rows_per_class: int | None = Field(None, ge=1)
    """Training windows of each class on each client. Without it, all that fit."""
    clients: tuple[RecordingsClient, ...] = ()
    """Conditions and classes of each client, in the clients' order."""
    test_conditions: Names = ()
    """Held-out working conditions: the test rows are all of their windows."""

    @model_validator(mode="after")
    def _spectrum_needs_samples(self) -> Self:
        if self.features == "spectrum" and self.window < 8:
            raise ValueError("`features: spectrum` needs a `window` of 8 samples or more")
        return self


class PythonSettings(FillValues, RowSettings):
    """Rows that your own code makes or reads."""

    source: Literal["python"]
    """Selects this source."""
    file: InputPath
    """A Python file whose `load(clients, seed, **options)` returns a DataFrame. It is run."""
    options: dict[str, Any] = Field(default_factory=dict)
    """Keyword arguments for `load`."""


DataSettings = Annotated[
    AdcsSettings | TableSettings | RecordingsSettings | EsaSettings | PythonSettings,
    Field(discriminator="source"),
]
