"""What a reader of a study's answer must be warned of."""

from collections.abc import Iterator

from constellation_sim.reports.study.cells import called
from constellation_sim.reports.study.ranking import mean_of, merit_score
from constellation_sim.reports.units import counted
from constellation_sim.results.findings import DONE, FAILED, PENDING
from constellation_sim.results.labels import label
from constellation_sim.results.statistics import TIE_DECIMALS
from constellation_sim.results.study_folder import Study
from constellation_sim.run_format import ENDINGS
from learning.inputs.names import listed
from learning.scoring.names import MISSION_SCORES


def cautions(study: Study) -> Iterator[str]:
    runs = study.runs.drop_duplicates("folder")
    if pending := int((runs["status"] == PENDING).sum()):
        yield f"The study was interrupted with {counted(pending, 'run')} to go; start it again."
    if failed := int((runs["status"] == FAILED).sum()):
        yield f"{failed:,} of {len(runs):,} runs failed, and the means lack them; see failures/."
    featured = [setting for setting in study.settings if study.is_featured(setting.values)]
    for reason, words in ENDINGS.items():
        ended = {s.name: int((s.rows["stop_reason"] == reason).sum()) for s in featured}
        if reason != "finished" and (names := [name for name, count in ended.items() if count]):
            yield (
                f"{counted(sum(ended.values()), 'run')} of {listed(names)} {words}. The means"
                " include the scores at that moment."
            )
    if study.score != study.wanted_score:
        names = list(
            dict.fromkeys(s.method for s in study.settings if not s.has(study.wanted_score))
        )
        yield (
            f"There is no {called(study.wanted_score)} for {listed(names)}, so all settings are"
            f" ranked by {called(study.score)}."
        )
    judged = [setting for setting in featured if setting.has(study.score)]
    if names := [s.name for s in judged if s.rows[study.score].isna().any()]:
        yield (
            f"Some runs of {listed(names)} ended with no {called(study.score)}, and its means"
            " lack them."
        )
    if len(judged) > 1 and study.score in MISSION_SCORES and not study.findings:
        yield "A mission has no validation score, so do not choose options by this order."
    elif len(judged) > 1 and merit_score(study) != study.validation_score and not study.findings:
        yield (
            "Not every setting has a validation score, so their order is that of the test rows."
            " Do not choose a method's options by it."
        )
    yield from _one_start(study)
    if study.summary["tuned"]:
        yield from _blind_tuning(study)


def _one_start(study: Study) -> Iterator[str]:
    on_orbits = any(run.summary.get("network") == "orbits" for run in study.reported_runs)
    if on_orbits and study.runs["seed"].nunique() > 1 and not study.summary.get("start_within_h"):
        yield (
            "All seeds enter the orbits at the same moment, so the times hold for that start alone;"
            " `study.start_within_h` varies it."
        )


def _blind_tuning(study: Study) -> Iterator[str]:
    """Where the validation score could not tell the values of `tune` apart."""
    score = study.validation_score
    if names := [s.name for s in study.settings if not s.has(score)]:
        yield f"There is no validation score for {listed(names)}, so `tune` took its first values."
    axes, runs = study.summary["axes"], study.runs
    # Values that differ only in other methods' options share their runs, and are no rivals.
    others = runs[(runs["status"] == DONE) & ~runs["folder"].isin(runs["folder"][runs["chosen"]])]
    keys = [others[key].map(label) for key in dict.fromkeys([*axes, *study.summary["tuned"]])]
    rivals = {
        (*values[: len(axes)], round(float(rows[score].mean()), TIE_DECIMALS))
        for values, rows in others.groupby(keys)
    }
    if names := [
        s.name for s in study.settings if (*s.values.values(), mean_of(s, score)) in rivals
    ]:
        yield (
            f"For {listed(names)}, several values of `tune` have the best {called(score)}, and"
            " the first was taken."
        )
