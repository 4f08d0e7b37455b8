"""Write a table as Markdown, LaTeX and CSV. Names stay text in all three."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from constellation_sim.reports.page import Table
from constellation_sim.results.csv_files import write_csv
from learning.inputs.names import printable

# An underscore inside a word is no emphasis, and GitHub turns bare addresses into links.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_LATEX = str.maketrans(
    {
        **{letter: f"\\{letter}" for letter in "&%$#_{}"},
        # At the start of a row, these would be read as an argument of the \\ before.
        **{letter: f"{{{letter}}}" for letter in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "\N{PLUS-MINUS SIGN}": r"$\pm$",
        "\N{MINUS SIGN}": "$-$",
        "\N{EN DASH}": "--",
    }
)


@dataclass(frozen=True)
class Sheet:
    caption: str
    text: Table
    """Rounded and worded for a reader."""
    numbers: pd.DataFrame
    """In full, for the CSV file."""
    caveats: Sequence[str] = ()
    """Why the results mean little. They stand above the table."""


def write_table(sheet: Sheet, folder: Path, name: str) -> None:
    folder.mkdir(exist_ok=True)
    write_csv(sheet.numbers, folder / f"{name}.csv")
    (folder / f"{name}.md").write_text(markdown(sheet), "utf-8")
    (folder / f"{name}.tex").write_text(latex(sheet), "utf-8")


def markdown(sheet: Sheet) -> str:
    def escaped(text: object) -> str:
        return _MARKDOWN.sub(r"\\\g<0>", _one_line(text))

    def line(cells: Sequence[object]) -> str:
        return f"| {' | '.join(map(escaped, cells))} |"

    table = sheet.text
    rule = "|---" * table.text_columns + "|--:" * (len(table.header) - table.text_columns) + "|"
    caveats = (f"**Caution:** {escaped(text)}\n" for text in sheet.caveats)
    body = [line(table.header), rule, *map(line, table.rows)]
    return "\n".join([*caveats, escaped(sheet.caption), "", *body, ""])


def latex(sheet: Sheet) -> str:
    """A bare tabular, so that the paper chooses the float, the size and the caption."""

    def line(cells: Sequence[object]) -> str:
        return " & ".join(_one_line(cell).translate(_LATEX) for cell in cells) + r" \\"

    table = sheet.text
    columns = "l" * table.text_columns + "r" * (len(table.header) - table.text_columns)
    across = rf"\multicolumn{{{len(columns)}}}{{p{{0.9\linewidth}}}}"
    caveats = (_one_line(text).translate(_LATEX) for text in sheet.caveats)
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs}.",
            f"% {_one_line(sheet.caption).translate(_LATEX)}",
            rf"\begin{{tabular}}{{{columns}}}",
            *(rf"{across}{{\textbf{{Caution:}} {text}}} \\" for text in caveats),
            r"\toprule",
            line(table.header),
            r"\midrule",
            *map(line, table.rows),
            r"\bottomrule",
            "\\end{tabular}\n",
        ]
    )


def _one_line(text: object) -> str:
    return " ".join(printable(text).split())
