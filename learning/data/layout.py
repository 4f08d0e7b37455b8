"""The scenario keys that say how telemetry was saved."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field

from learning.inputs.header import Dialect
from learning.inputs.settings import Settings


def as_list(value: object) -> object:
    return [value] if isinstance(value, str | int | float) else value


def _as_character(value: object) -> object:
    words = {"tab": "\t", "\\t": "\t", "space": " "}
    character = words.get(value.lower(), value) if isinstance(value, str) else value
    if isinstance(character, str) and not (
        len(character) == 1 and character.isascii() and character not in '"\r\n\0'
    ):
        raise ValueError('write one character in quotes, such as ";", or `tab` or `space`')
    return character


Title = Annotated[str, Field(coerce_numbers_to_str=True)]


class FillValues(Settings):
    """The key of every source whose values a user hands over."""

    fill_values: Annotated[tuple[float, ...], BeforeValidator(as_list)] = ()
    """Numbers that mean "missing", such as -999. A table's rows that hold one are dropped. In a
    recording, short runs of them are interpolated and long ones cut out."""


class FileLayout(FillValues):
    """The keys of the sources that read tables from files."""

    separator: Annotated[str, BeforeValidator(_as_character)] | None = None
    """The character between the cells of a CSV file, or `tab` or `space`. Else it is detected."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark of numbers in text; the other then groups thousands. Else it is detected."""
    header_row: int | None = Field(default=None, ge=1, le=10_000)
    """The line, or a sheet's row, that names the columns, counted from 1. Else it is detected."""

    @property
    def dialect(self) -> Dialect:
        return Dialect(self.separator, self.decimal, self.header_row, has_channels=True)


class TableLayout(FileLayout):
    """The keys that turn a file into one row for each sample and one column for each channel."""

    sheets: Annotated[tuple[Title, ...], BeforeValidator(as_list)] = ()
    """The sheets of a workbook that are read. Without them, all that hold telemetry."""
    channel_column: Title | None = None
    """In a table with a row for each channel and time, the column that names the channel. Without
    it, one called `channel`, `parameter` or the like, if there is a column of values."""
    value_column: Title | None = None
    """In such a table, the column of values. Without it, one called `value` or the like."""
    hold_last: bool | None = None
    """Whether an empty cell takes its channel's last value. Without it, only if channels are
    sampled at different instants."""


class TableReading(TableLayout):
    """A layout with the columns' roles, as in `TableSettings`. It is saved with a model."""

    model_config = ConfigDict(extra="ignore")

    time: str | None = None
    label: str | None = None
    client: str | None = None
    episode: str | None = None
    test_rows: dict[str, Any] | None = None
    ignore: tuple[str, ...] = ()
    channels: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    missing: str = "refuse"

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls.model_validate(settings.model_dump())

    @property
    def series(self) -> list[str]:
        """The columns whose values keep rows apart."""
        return [name for name in (self.client, self.episode, *(self.test_rows or ())) if name]
