"""What the report of a study says: the answer first, then the tables and figures behind it."""

from collections.abc import Mapping
from dataclasses import replace

from constellation_sim.reports.page import Page, Picture, Section, Table, render
from constellation_sim.reports.run import data_fact, raw_rows_fact
from constellation_sim.reports.study.answer import answer
from constellation_sim.reports.study.cautions import cautions
from constellation_sim.reports.study.cells import amount, called
from constellation_sim.reports.study.found import found_value, search_name, sought
from constellation_sim.reports.study.notes import caveats, remarks
from constellation_sim.reports.study.ranking import leaders
from constellation_sim.reports.study.tables import study_tables
from constellation_sim.reports.table_files import Best
from constellation_sim.reports.units import counted, duration, megabytes
from constellation_sim.results.comparisons import measured
from constellation_sim.results.findings import FAILED
from constellation_sim.results.study_folder import Study
from learning.inputs.names import listed

_BANDS = "Lines are means over seeds, and bands one standard deviation."
CAPTIONS = {
    "sweep": "Means over seeds, with whiskers to the lowest and highest. A point counts as never"
    " if it is so under any seed.",
    "heatmap": "Means over seeds.",
    "methods": "Final scores. Bars are means, and dots are seeds.",
    "spread": "Of all seeds' satellites on the platforms that a new fault has struck.",
    "pareto": "No setting is both cheaper and better than one on the front. Whiskers are one"
    " standard deviation over seeds.",
    "accuracy_mb": f"Against the bytes on all hops. {_BANDS}",
    "accuracy_hours": f"Against simulated time. {_BANDS}",
    "accuracy_rounds": f"Against rounds. {_BANDS}",
    "latency": "Where a message's time goes, with its mean latency on the right.",
}
_MOST_HEADLINES = 8
_MOST_ROWS = 200
_MOST_OPEN_ROWS = 30


def study_report(study: Study, images: Mapping[str, bytes]) -> str:
    sheets = study_tables(study)

    def pictures(*names: str) -> list[Picture]:
        return [Picture(images[name], CAPTIONS[name]) for name in names if name in images]

    def table(name: str) -> list[str | Table]:
        if name not in sheets:
            return []
        return [sheets[name].caption, _folded(_unbroken(sheets[name].text), f"tables/{name}.csv")]

    runs = study.reported_runs
    counts = [(study.runs["folder"].nunique(), "run"), (len(study.settings), "setting")]
    page = Page(
        title=f"Study: {study.summary['name']}",
        subtitle=" · ".join(counted(*c) for c in [*counts, (study.runs["seed"].nunique(), "seed")]),
        caveats=caveats(study),
        answer=" ".join(answer(study)),
        headlines=_headlines(study),
        facts=[data_fact(runs), _raw_rows(study)] if runs else [],
        warnings=[*cautions(study), *remarks(study)],
        sections=[
            Section("The search", [*table("find"), *pictures("sweep")] if study.findings else []),
            Section("Final scores and costs", [*table("scores"), *pictures("methods", "pareto")]),
            Section(
                "Across the varied keys", [] if study.findings else pictures("sweep", "heatmap")
            ),
            Section("How new faults spread", pictures("spread")),
            Section("Reaching the target", table("target")),
            Section(
                "Learning curves", pictures("accuracy_mb", "accuracy_hours", "accuracy_rounds")
            ),
            Section("Is the difference real?", [*table("paired"), *table("ranks")]),
            Section("Latency", pictures("latency")),
            Section("Tuning", table("tuning")),
            Section("Clients", table("clients")),
            Section("Failed runs", _failures(study)),
            Section("Repeating this study", _provenance(study)),
        ],
    )
    return render(page)


def _unbroken(table: Table) -> Table:
    """Keep each mean on one line with its deviation."""
    tight = "\N{NARROW NO-BREAK SPACE}±\N{NARROW NO-BREAK SPACE}"

    def joined(cell: object) -> str:
        return (Best if isinstance(cell, Best) else str)(str(cell).replace(" ± ", tight))

    return replace(table, rows=[list(map(joined, row)) for row in table.rows])


def _folded(table: Table, file: str) -> Table:
    if len(table.rows) <= _MOST_OPEN_ROWS:
        return table
    cut = f" (the first {_MOST_ROWS}; all are in {file})" * (len(table.rows) > _MOST_ROWS)
    return replace(table, rows=table.rows[:_MOST_ROWS], folded_as=f"{len(table.rows):,} rows{cut}")


def _headlines(study: Study) -> list[tuple[str, str]]:
    if not (tied := leaders(study)):
        return []
    if study.findings:
        return [
            (found_value(study, finding), f"{sought(study)}, for {search_name(study, values)}")
            for values, finding in list(study.findings.items())[:_MOST_HEADLINES]
        ]
    best = tied[0]
    lead = (best.contender, best.condition or "leads")
    whose = ""
    if len(tied) > 1:
        lead, whose = ("A tie", f"of {len(tied):,} settings"), f" ({best.name})"
    return [
        lead,
        (amount(measured(best, study.score).mean(), study.score), called(study.score) + whose),
        (megabytes(measured(best, "bytes_total").mean()), f"moved, on all hops{whose}"),
        (duration(measured(best, "sim_time_s").mean()), f"simulated time{whose}"),
    ]


def _raw_rows(study: Study) -> str:
    sent = {setting: measured(setting, "raw_rows_sent").max() for setting in study.settings}
    senders = dict.fromkeys(setting.contender for setting, rows in sent.items() if rows > 0)
    if not senders:
        return raw_rows_fact(0)
    return (
        f"Raw rows travelled under {listed(senders)}: up to {max(sent.values()):,.0f} in a run."
        + " None were counted under the others." * (len(senders) < len(study.contenders))
    )


def _failures(study: Study) -> list[Table]:
    failed = study.runs[study.runs["status"] == FAILED]
    columns = list(
        dict.fromkeys([*study.summary["axes"], *study.summary["tuned"], "seed", "error"])
    )
    rows = failed[columns].to_numpy().tolist()
    return [_folded(Table(columns, rows, len(columns)), "runs.csv")] if rows else []


def _provenance(study: Study) -> list[str]:
    summaries = [run.summary for run in study.reported_runs]
    versions = (
        f"{name} {v}" for each in summaries for name, v in (each.get("versions") or {}).items()
    )
    devices = dict.fromkeys(str(summary.get("device")) for summary in summaries)
    return [
        "“constellation-sim study scenario.yaml --out NEW” repeats the study. runs.csv lists every"
        " run with its folder, whose figures “constellation-sim plot” draws. The tables are in"
        " tables/, as Markdown, CSV and LaTeX.",
        *[f"Trained on {', '.join(devices)}, with {', '.join(dict.fromkeys(versions))}."]
        * bool(devices),
    ]
