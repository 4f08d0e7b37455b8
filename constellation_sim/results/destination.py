"""Keep a single run, or a set of contacts, out of a study's folder."""

from contextlib import AbstractContextManager
from pathlib import Path

from constellation_sim.results.folder import Claim, Kind, claim
from constellation_sim.results.study_folder import MARKER, RUNS, is_study
from learning.inputs.errors import InputError


def claim_outside_studies(
    out: Path | None, name: str, overwrite: bool, kind: Kind = "results"
) -> AbstractContextManager[Claim]:
    """Like `claim`. A study's run is refused too, since the study would take it for its own."""
    if out is not None and out.is_dir():
        parent = out.resolve().parent
        if is_study(out):
            raise InputError(
                f"{out}: holds a study, which only `study` writes; choose another folder"
            )
        if parent.name == RUNS and (parent.parent / MARKER).is_file():
            raise InputError(f"{out}: is one of a study's runs; choose a folder outside the study")
    return claim(out, name, overwrite, kind)
