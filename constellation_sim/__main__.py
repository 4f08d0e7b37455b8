"""The process behind `constellation-sim` and `python -m constellation_sim`."""

import gc
import sys

from learning.memory import ALLOCATIONS_BETWEEN_COLLECTIONS


def script() -> None:
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
    from constellation_sim.cli import main

    status = main()
    if "triton" not in sys.modules:  # which would list its frozen objects as leaks
        gc.freeze()  # or Python would search every object for cycles as it exits
    sys.exit(status)


if __name__ == "__main__":
    script()
