"""AFDL's ablation M3: the run ends with phase 1."""

from learning import Fleet, Process, SettingError
from learning.methods.afdl.ledger import Ledger
from learning.methods.afdl.method import collaborate
from learning.methods.afdl.options import Options


def relay(fleet: Fleet, options: Options) -> Process[None]:
    if fleet.mission.is_live:
        raise SettingError(
            "method",
            "afdl_m3 ends with phase 1, so it would not learn from the rows that arrive later; use "
            "afdl, or set data.arrival: archive",
        )
    yield from collaborate(fleet, Ledger(fleet), options)
