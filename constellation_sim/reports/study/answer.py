"""A study's answer in words: who is best, at what cost, how surely, and what went wrong."""

import math
from collections.abc import Iterator, Mapping, Sequence

from constellation_sim.reports.study.tables import MEASURES, interval, number
from constellation_sim.reports.units import (
    BYTES_PER_MB,
    counted,
    duration,
    first_names,
    megabytes,
    percent,
)
from constellation_sim.results.comparisons import measured
from constellation_sim.results.statistics import CONFIDENCE, TIE_DECIMALS, paired_difference
from constellation_sim.results.study_folder import (
    DONE,
    FAILED,
    PENDING,
    Setting,
    Study,
    client_counterpart,
    label,
)
from constellation_sim.run_format import ENDINGS
from learning.inputs.names import listed
from learning.units import HOUR_S

_MOST_TIED = 6


def ranked(study: Study) -> list[Setting]:
    """The settings that were scored, the best first. Of equals, the cheaper and quicker is."""
    merit = _merit(study)
    return sorted(
        (setting for setting in study.settings if setting.has(study.score)),
        key=lambda setting: (
            -_mean(setting, merit),
            _mean(setting, "mb"),
            _mean(setting, "hours"),
        ),
    )


def leaders(study: Study) -> list[Setting]:
    """The best setting and all that tie with it, the cheapest first."""
    merit = _merit(study)
    return _least({setting: -_mean(setting, merit) for setting in ranked(study)})


def _mean(setting: Setting, measure: str) -> float:
    return round(float(measured(setting, measure).mean()), TIE_DECIMALS)


def _least(values: Mapping[Setting, float]) -> list[Setting]:
    least = min(values.values(), default=0)
    return [setting for setting, value in values.items() if value == least]


def _merit(study: Study) -> str:
    """The best is chosen on validation rows, if every setting has them."""
    validated = all(each.has(study.validation_score) for each in study.settings)
    return study.validation_score if validated else study.score


def answer(study: Study) -> list[str]:
    """Sentences, the most important first."""
    order = ranked(study)
    if not order:
        return ["No run gave a score."]
    best, scores = order[0], {each: _mean(each, study.score) for each in order}
    cost = megabytes(measured(best, "bytes_total").mean())
    if time_s := measured(best, "sim_time_s").mean():
        cost += f" in {duration(time_s)} of simulated time"
    tied, validated = leaders(study), _merit(study) == study.validation_score
    if len(tied) > 1:
        cheaper = _mean(best, "mb") < _mean(tied[1], "mb")
        subject = (
            f"{_joined(tied)} tie on {'validation' if validated else 'test'} rows."
            f" {'The cheapest' if cheaper else 'The first'} of them, {_named(best)}, reaches"
        )
    elif len(order) > 1:
        verb = (
            "is best on validation rows, and reaches" if validated else "leads on test rows, with"
        )
        subject = f"{_named(best)} {verb}"
    else:
        subject = f"{_named(best)} reaches"
    highest = _least({each: -score for each, score in scores.items()})
    return [
        f"{subject} {percent(scores[best])} {MEASURES[study.score]}, after moving {cost}.",
        *_lead(study, order),
        *[f"The highest test score is {percent(scores[highest[0]])}, of {_joined(highest)}."]
        * (best not in highest),
        *_on_the_clients(study, best),
        *_cheapest(study),
    ]


def _named(setting: Setting) -> str:
    return f"{setting.contender} ({setting.condition})" if setting.condition else setting.contender


def _joined(settings: Sequence[Setting]) -> str:
    names = [_named(setting) for setting in settings]
    if 1 < len(names) <= _MOST_TIED:
        return f"{', '.join(names[:-1])} and {names[-1]}"
    return first_names(names, _MOST_TIED)


def _lead(study: Study, order: list[Setting]) -> Iterator[str]:
    """Against the baseline under the same conditions or, if that is the best, against the next."""
    best, score = order[0], study.score
    rivals = [setting for setting in order[1:] if setting.condition == best.condition]
    for rival in sorted(rivals, key=lambda setting: setting.contender != study.baseline)[:1]:
        lead = paired_difference(measured(best, score) - measured(rival, score))
        if not lead.pairs:
            return
        side, size = "below" if lead.mean < 0 else "above", number(abs(lead.mean), score)
        words, leads = f"That is {size} points {side} {rival.contender}", bool(float(size))
        if not leads:
            words = f"On test rows it ties with {rival.contender}"
            words += ", to within 0.05 points" * bool(round(lead.mean, TIE_DECIMALS))
        if math.isnan(lead.low):
            yield f"{words}, on one seed{', which cannot tell a lead from chance' * leads}."
        else:
            span = interval({"low": lead.low, "high": lead.high, "measure": score})
            doubt = ", which may be chance" * (leads and lead.low < 0 < lead.high)
            yield f"{words} ({CONFIDENCE:.0%} interval {span}, {lead.pairs} seeds){doubt}."


def _on_the_clients(study: Study, best: Setting) -> Iterator[str]:
    """The best server model need not come with the best models on board."""
    score = client_counterpart(study.score)
    means = {each: _mean(each, score) for each in study.by_condition[best.condition]}
    better = _least({each: -mean for each, mean in means.items() if mean > means[best]})
    if not better or not study.score.startswith("server_"):
        return
    if (ahead := percent(means[better[0]])) != percent(means[best]):
        who = f"{better[0].contender} is" if len(better) == 1 else f"{_joined(better)} are"
        yield f"In {MEASURES[score]}, {who} ahead, with {ahead} against {percent(means[best])}."


def _cheapest(study: Study) -> Iterator[str]:
    if not study.summary["target"]:
        return
    target = percent(study.summary["target"][study.wanted_score])
    sure = [setting for setting in study.settings if setting.rows["mb_to_target"].notna().all()]
    if not sure:
        yield f"No setting reached the target of {target} under every seed."
        return
    mb, hours = ({s: _mean(s, f"{c}_to_target") for s in sure} for c in ("mb", "hours"))
    cheapest, quickest = _least(mb), _least(hours)
    words = f"{_joined(cheapest)} reach{'es' * (len(cheapest) == 1)} the target of {target} on the"
    words += (
        f" fewest bytes ({megabytes(mb[cheapest[0]] * BYTES_PER_MB)}{_stand_in(study, cheapest)})"
    )
    if any(hours.values()):
        who = "" if quickest == cheapest else f"{_joined(quickest)} "
        time = duration(hours[quickest[0]] * HOUR_S)
        words += f", and {who}soonest ({time}{_stand_in(study, quickest) if who else ''})"
    yield f"{words}."


def _stand_in(study: Study, settings: Sequence[Setting]) -> str:
    """A method without a server model meets the target by another score than the rest."""
    others = [each for each in settings if each.rows["target_score"].iloc[0] != study.wanted_score]
    if not others:
        return ""
    whose = f" for {_joined(others)}" * (len(others) < len(settings))
    return f", in {MEASURES[others[0].rows['target_score'].iloc[0]]}{whose}"


def cautions(study: Study) -> Iterator[str]:
    runs = study.runs.drop_duplicates("folder")
    if pending := int((runs["status"] == PENDING).sum()):
        yield f"The study was interrupted with {counted(pending, 'run')} to go; start it again."
    if failed := int((runs["status"] == FAILED).sum()):
        yield f"{failed:,} of {len(runs):,} runs failed, and the means lack them; see failures/."
    for reason, words in ENDINGS.items():
        ended = {s.name: int((s.rows["stop_reason"] == reason).sum()) for s in study.settings}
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
            f"There is no {MEASURES[study.wanted_score]} for {listed(names)}, so all settings are"
            f" ranked by {MEASURES[study.score]}."
        )
    scored = ranked(study)
    if names := [s.name for s in scored if s.rows[study.score].isna().any()]:
        yield (
            f"Some runs of {listed(names)} ended with no {MEASURES[study.score]}, and its means"
            " lack them."
        )
    if len(scored) > 1 and _merit(study) != study.validation_score:
        yield (
            "Not every setting has a validation score, so their order is that of the test rows."
            " Do not choose a method's options by it."
        )
    if study.summary["tuned"]:
        yield from _blind_tuning(study)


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
    if names := [s.name for s in study.settings if (*s.values.values(), _mean(s, score)) in rivals]:
        yield (
            f"For {listed(names)}, several values of `tune` have the best {MEASURES[score]}, and"
            " the first was taken."
        )
