"""AFDL's ablation M3: the run ends with phase 1."""

from learning import Fleet, Process
from learning.methods.afdl.ledger import Ledger
from learning.methods.afdl.method import collaborate
from learning.methods.afdl.options import Options


def relay(fleet: Fleet, options: Options) -> Process[None]:
    yield from collaborate(fleet, Ledger(fleet), options)
