"""The options of `sketch`, and the sizes that follow from its budget of bytes."""

from functools import lru_cache
from typing import NamedTuple

from pydantic import Field

from learning import HEADER_BYTES, NUMBER_BYTES, Form, Mission, SettingError, Settings

LEAST_DEFAULT_BYTES, MOST_DEFAULT_BYTES = 120_000, 2_000_000
FEWEST_MIN_ROWS = 5
UPLOAD_SHARE = 0.2
TRIPS = 3
"""Of one component of each class: up, down as soon as the class is known, and down in the end."""
VALUE_BYTES, COUNT_BYTES = 2, 4
SUMMARY_BYTES = 5 * NUMBER_BYTES
"""The class, and the fields of the form."""
LESSON_BYTES = 2 * (HEADER_BYTES + 4 * NUMBER_BYTES)
"""A download without summaries, and its receipt. Each holds a tuning."""
ENTRY_BYTES = SUMMARY_BYTES + LESSON_BYTES
"""A summary without components, and a download to carry it."""
FIXED_BYTES = HEADER_BYTES + LESSON_BYTES
"""The upload's header, and a last download that only tunes."""


class Options(Settings):
    budget_kb: int | None = Field(None, ge=1, le=1_000_000)
    """The most that one client sends and receives over the whole run, headers included. By
    default it is what full covariances need, but at least 120 and at most 2,000."""
    false_alarm_rate: float = Field(0.02, gt=0, le=1)
    """The largest share of normal validation rows that the model may call a fault."""
    unknown_rate: float = Field(0.01, gt=0, le=0.1)
    """The largest share of the known classes' validation rows that the guard may call unknown."""
    normal_share: float = Field(0.4, ge=0, lt=1)
    """Least weight of normal rows in tuning. More gives fewer false alarms and more misses."""
    min_rows: int = Field(10, ge=FEWEST_MIN_ROWS)
    """Fewest rows that a component describes. A class with fewer on a client is not sent."""
    may_withhold: bool = False
    """Runs even if no client has `min_rows` of some class, which the others then never learn."""
    lull_s: float = Field(60, gt=0)
    """Silence after which the relay passes on new classes. Clients look for labels this often."""
    patience_s: float = Field(1800, gt=0)
    """Further silence after which it passes on all its news, though clients are missing. It
    doubles whenever it runs out."""
    steps: int = Field(8000, ge=1, le=1_000_000)
    """Has no effect, since nothing is trained. The scenarios of stored runs hold it."""


class Budget(NamedTuple):
    """One client's bytes, divided so that all its messages together cannot exceed them."""

    form: Form
    upload_bytes: int
    """For all its summaries, unless one component of each takes more."""
    class_bytes: int
    """For all that it downloads about one class."""

    @classmethod
    def of(cls, mission: Mission, platform: str, options: Options) -> "Budget":
        network, classes = mission.networks[platform], len(mission.platform_classes[platform])
        return _budget(platform, network.inputs, network.channels, classes, options.budget_kb)

    @property
    def component_bytes(self) -> int:
        return _component_bytes(self.form)

    def uploaded_components(self, classes: int) -> int:
        """For each summary of a client that holds so many classes."""
        return max(1, (self.upload_bytes // classes - SUMMARY_BYTES) // self.component_bytes)


def _component_bytes(form: Form) -> int:
    return COUNT_BYTES + VALUE_BYTES * form.values


@lru_cache(maxsize=64)
def _budget(
    platform: str, width: int, channels: tuple[str, ...], classes: int, budget_kb: int | None
) -> Budget:
    def needed_bytes(form: Form, trips: int) -> int:
        return FIXED_BYTES + trips * classes * (ENTRY_BYTES + _component_bytes(form))

    least = needed_bytes(Form.of(width, channels, 0), TRIPS - 1)
    full = min(needed_bytes(Form.of(width, channels), TRIPS), MOST_DEFAULT_BYTES)
    total = 1000 * budget_kb if budget_kb else max(full, LEAST_DEFAULT_BYTES, least)
    if total < least:
        problem = (
            f"too small for the {classes} classes and {width:,} channels of {platform}; "
            f"set it to {-(-least // 1000)} or more"
        )
        raise SettingError("methods.sketch.budget_kb", problem)
    each = (total - FIXED_BYTES) // (TRIPS * classes) - ENTRY_BYTES - COUNT_BYTES
    form, upload = Form.of(width, channels, each // VALUE_BYTES), int(UPLOAD_SHARE * total)
    reserved = max(upload, classes * (SUMMARY_BYTES + _component_bytes(form)))
    return Budget(form, upload, (total - reserved - FIXED_BYTES) // classes)
