"""A study's answer in words: who is best, at what cost, and how surely."""

import math
from collections.abc import Iterator, Sequence

from constellation_sim.reports.study.cells import (
    NONE,
    amount,
    called,
    interval,
    number,
    scored,
    target_words,
)
from constellation_sim.reports.study.found import found_sentences
from constellation_sim.reports.study.ranking import leaders, least, mean_of, merit_score, ranked
from constellation_sim.reports.units import BYTES_PER_MB, duration, first_names, megabytes, percent
from constellation_sim.results.comparisons import MEASURES, measured
from constellation_sim.results.findings import meets_target
from constellation_sim.results.statistics import CONFIDENCE, TIE_DECIMALS, paired_difference
from constellation_sim.results.study_folder import Setting, Study, client_counterpart
from learning.scoring.names import MISSION_SCORES
from learning.units import HOUR_S

_MOST_TIED = 6


def answer(study: Study) -> list[str]:
    """Sentences, the most important first."""
    order = ranked(study)
    if not order and study.score in MISSION_SCORES:
        return [f"No run gave its {called(study.score)}; only a live mission has one."]
    if not order:
        return ["No run gave a score."]
    if study.findings:
        return found_sentences(study)
    if math.isinf(mean_of(order[0], study.score)):
        return [f"In every setting, the {called(study.score)} is never under some seed."]
    best, scores = order[0], {each: mean_of(each, study.score) for each in order}
    cost = megabytes(measured(best, "bytes_total").mean())
    if time_s := measured(best, "sim_time_s").mean():
        cost += f" in {duration(time_s)} of simulated time"
    tied, validated = leaders(study), merit_score(study) == study.validation_score
    rows = " on validation rows" if validated else " on test rows"
    rows *= study.score not in MISSION_SCORES
    if len(tied) > 1:
        cheaper = mean_of(best, "mb") < mean_of(tied[1], "mb")
        subject = (
            f"{_joined(tied)} tie{rows}."
            f" {'The cheapest' if cheaper else 'The first'} of them, {_named(best)}, reaches"
        )
    elif len(order) > 1:
        verb = f"is best{rows}, and reaches" if validated else f"leads{rows}, with"
        subject = f"{_named(best)} {verb}"
    else:
        subject = f"{_named(best)} reaches"
    highest = least({each: -MEASURES[study.score].sign * score for each, score in scores.items()})
    return [
        f"{subject} {scored(scores[best], study.score)}, after moving {cost}.",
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
        if math.isinf(mean_of(rival, score)):
            yield f"For {rival.contender} it is never, under at least one seed."
            return
        lead = paired_difference(measured(best, score) - measured(rival, score))
        if not lead.pairs:
            return
        side, size = "below" if lead.mean < 0 else "above", amount(abs(lead.mean), score, " points")
        words = f"That is {size} {side} {rival.contender}"
        if not (leads := bool(number(abs(lead.mean), score).strip("0."))):
            subject = "It" if score in MISSION_SCORES else "On test rows it"
            words = f"{subject} ties with {rival.contender}"
            words += ", to within 0.05 points" * bool(round(lead.mean, TIE_DECIMALS))
        span = interval({"low": lead.low, "high": lead.high, "measure": score})
        if lead.pairs == 1:
            yield f"{words}, on one seed{', which cannot tell a lead from chance' * leads}."
        elif span == NONE:
            yield f"{words}, under each of {lead.pairs} seeds."
        else:
            doubt = ", which may be chance" * (leads and lead.low < 0 < lead.high)
            yield f"{words} ({CONFIDENCE:.0%} interval {span}, {lead.pairs} seeds){doubt}."


def _on_the_clients(study: Study, best: Setting) -> Iterator[str]:
    """The best server model need not come with the best models on board."""
    score = client_counterpart(study.score)
    means = {each: mean_of(each, score) for each in study.by_condition[best.condition]}
    better = least({each: -mean for each, mean in means.items() if mean > means[best]})
    if not better or not study.score.startswith("server_"):
        return
    if (ahead := percent(means[better[0]])) != percent(means[best]):
        who = f"{better[0].contender} is" if len(better) == 1 else f"{_joined(better)} are"
        yield f"In {called(score)}, {who} ahead, with {ahead} against {percent(means[best])}."


def _cheapest(study: Study) -> Iterator[str]:
    if not study.summary["target"]:
        return
    target = target_words(study)
    sure = [each for each in study.settings if meets_target(each.rows, study.summary).all()]
    if not sure:
        yield f"No setting reached the target of {target} under every seed."
        return
    mb, hours = ({s: mean_of(s, f"{c}_to_target") for s in sure} for c in ("mb", "hours"))
    cheapest, quickest = least(mb), least(hours)
    words = f"{_joined(cheapest)} reach{'es' * (len(cheapest) == 1)} the target of {target} on the"
    words += (
        f" fewest bytes ({megabytes(mb[cheapest[0]] * BYTES_PER_MB)}{_stand_in(study, cheapest)})"
    )
    if any(hours.values()) and study.score not in MISSION_SCORES:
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
    return f", in {called(others[0].rows['target_score'].iloc[0])}{whose}"
