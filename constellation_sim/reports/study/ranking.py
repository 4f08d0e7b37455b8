"""Which of a study's settings is best."""

from collections.abc import Mapping

from constellation_sim.results.comparisons import MEASURES, measured
from constellation_sim.results.statistics import TIE_DECIMALS
from constellation_sim.results.study_folder import Setting, Study
from learning.scoring.names import MISSION_SCORES


def ranked(study: Study) -> list[Setting]:
    """The settings that were scored, the best first. Of equals, the cheaper and quicker is."""
    merit = merit_score(study)
    return sorted(
        (setting for setting in study.settings if setting.has(study.score)),
        key=lambda setting: (
            -MEASURES[merit].sign * mean_of(setting, merit),
            mean_of(setting, "mb"),
            mean_of(setting, "hours"),
        ),
    )


def leaders(study: Study) -> list[Setting]:
    """The best setting and all that tie with it, the cheapest first."""
    merit = merit_score(study)
    return least(
        {setting: -MEASURES[merit].sign * mean_of(setting, merit) for setting in ranked(study)}
    )


def mean_of(setting: Setting, measure: str) -> float:
    return round(float(measured(setting, measure).mean()), TIE_DECIMALS)


def least(values: Mapping[Setting, float]) -> list[Setting]:
    lowest = min(values.values(), default=0)
    return [setting for setting, value in values.items() if value == lowest]


def merit_score(study: Study) -> str:
    """The best is chosen on validation rows, if every setting has them. A mission's are none."""
    if study.score in MISSION_SCORES:
        return study.score
    validated = all(each.has(study.validation_score) for each in study.settings)
    return study.validation_score if validated else study.score
