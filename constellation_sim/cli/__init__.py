"""The `constellation-sim` command. Each command's module imports what it needs when it runs."""

import os
import sys
from collections.abc import Callable, Sequence

from cyclopts import App, CycloptsError, Parameter

from constellation_sim.cli import (
    check,
    contacts,
    diagnose,
    explore,
    export,
    fetch,
    listing,
    new,
    plot,
    run,
    schema,
    study,
)
from constellation_sim.cli.terminal import BAD_INPUT, FAILED, complain
from learning.inputs.code import described
from learning.inputs.errors import InputError

COMMANDS: dict[str, Callable[..., int | None]] = {
    "run": run.run,
    "check": check.check,
    "contacts": contacts.contacts,
    "study": study.study,
    "plot": plot.plot,
    "explore": explore.explore,
    "diagnose": diagnose.diagnose,
    "export": export.export,
    "list": listing.listing,
    "new": new.new,
    "fetch": fetch.fetch,
    "schema": schema.schema,
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and give its exit status."""
    try:
        status = build_app()(arguments)
        sys.stdout.flush()
    except CycloptsError as error:
        command = " ".join(["constellation-sim", *(error.command_chain or ())])
        complain(f"{error}\nSee `{command} --help`.")
        return BAD_INPUT
    except InputError as error:
        complain(str(error))
        return BAD_INPUT
    except BrokenPipeError:
        # The reader has left, as `head` does. Python would complain again when it flushes.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED
    except OSError as error:
        complain(f"Stopped: {error}")
        return FAILED
    except MemoryError:
        complain("Stopped: out of memory; use fewer satellites, rows or hours")
        return FAILED
    except KeyboardInterrupt:
        complain("Interrupted.")
        return FAILED
    except Exception as error:
        if not (mistake := described(error)):
            raise
        complain(f"{mistake}\nFor the whole traceback, call constellation_sim from Python.")
        return BAD_INPUT
    return int(status or 0)


def build_app() -> App:
    app = App(
        name="constellation-sim",
        help="Simulate federated fault diagnosis on a satellite constellation.",
        help_epilogue="Start with: constellation-sim run quickstart",
        help_format="plaintext",
        version=_version,
        default_parameter=Parameter(negative=()),
        print_error=False,
        exit_on_error=False,
        suppress_keyboard_interrupt=False,
        result_action="return_value",
    )
    for position, (name, command) in enumerate(COMMANDS.items()):
        app.command(command, name=name, sort_key=position)
    return app


def _version() -> str:
    from importlib.metadata import version

    return version("constellation-sim")
