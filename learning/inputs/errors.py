"""The error for a mistake in what a user handed over."""

RESTORE = "restore the files as the run wrote them"
"""The remedy for a damaged model."""


class InputError(Exception):
    """Bad input. Its text names the file, the line, the cause and the remedy, where they exist."""


class SettingError(InputError):
    """A mistake in one scenario key, found by a part that does not know the scenario's files.

    Raise it as `SettingError("data.label", "cause; remedy")`. The scenario adds file and line.
    """

    @property
    def key(self) -> str:
        """The scenario's key, such as `data.label`."""
        return str(self.args[0])

    @property
    def problem(self) -> str:
        """The cause and the remedy."""
        return str(self.args[1])

    def __str__(self) -> str:
        return f"{self.key}: {self.problem}"


def first_line(error: BaseException) -> str:
    """Of a library's error, to quote in a message."""
    return str(error).partition("\n")[0][:200]
