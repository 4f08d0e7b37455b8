"""Write a table as Markdown, LaTeX and CSV. Names stay text in all three."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from constellation_sim.reports.page import Table
from constellation_sim.results.csv_files import write_csv
from learning.inputs.names import printable

# An underscore inside a word is no emphasis, and GitHub turns bare addresses into links.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_GREEK = {
    letter: unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    for letter in map(chr, range(0x3B1, 0x3CA))
}
_HEADING_LETTERS = 13
_MOST_LOOSE_COLUMNS = 6
_TIGHT = r"\footnotesize\setlength{\tabcolsep}{3pt}"
_FITTED = (
    r"\providecommand{\resizebox}[3]{#3}% With graphicx, the table shrinks to fit the line.",
    r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
)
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
        **{letter: f"$\\{name}$" for letter, name in _GREEK.items() if name != "omicron"},
        "\N{MICRO SIGN}": r"$\mu$",
        "\N{LESS-THAN OR EQUAL TO}": r"$\leq$",
        "\N{GREATER-THAN OR EQUAL TO}": r"$\geq$",
    }
)


class Best(str):
    """A cell that is set in bold."""

    is_best = True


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
        plain = _MARKDOWN.sub(r"\\\g<0>", _one_line(text))
        return f"**{plain}**" if isinstance(text, Best) else plain

    def line(cells: Sequence[object]) -> str:
        return f"| {' | '.join(map(escaped, cells))} |"

    table = sheet.text
    rule = "|---" * table.text_columns + "|--:" * (len(table.header) - table.text_columns) + "|"
    caveats = (f"**Caution:** {escaped(text)}\n" for text in sheet.caveats)
    body = [line(table.header), rule, *map(line, table.rows)]
    return "\n".join([*caveats, escaped(sheet.caption), "", *body, ""])


def latex(sheet: Sheet) -> str:
    """A bare tabular, so that the paper chooses float and caption. A wide one is set tight."""

    def escaped(text: object) -> str:
        plain = _one_line(text).translate(_LATEX)
        return rf"\textbf{{\boldmath {plain}}}" if isinstance(text, Best) else plain

    def stacked(heading: str, side: str) -> str:
        """Long headings would push the table off the page."""
        words = textwrap.wrap(_one_line(heading), _HEADING_LETTERS, break_long_words=False)
        if len(words) < 2:
            return escaped(heading)
        lines = r"\\".join(map(escaped, words))
        return rf"\begin{{tabular}}[b]{{@{{}}{side}@{{}}}}{lines}\end{{tabular}}"

    def line(cells: Iterable[str]) -> str:
        return " & ".join(cells) + r" \\"

    table = sheet.text
    columns = "l" * table.text_columns + "r" * (len(table.header) - table.text_columns)
    across = rf"\multicolumn{{{len(columns)}}}{{p{{0.9\linewidth}}}}"
    caveats = map(escaped, sheet.caveats)
    is_wide = len(columns) > _MOST_LOOSE_COLUMNS
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs}.",
            f"% {escaped(sheet.caption)}",
            "{" + _TIGHT * is_wide + "%",
            *_FITTED,
            rf"\begin{{tabular}}{{{columns}}}",
            *(rf"{across}{{\textbf{{Caution:}} {text}}} \\" for text in caveats),
            r"\toprule",
            line(map(stacked, table.header, columns)),
            r"\midrule",
            *(line(map(escaped, row)) for row in table.rows),
            r"\bottomrule",
            "\\end{tabular}}}\n",
        ]
    )


def _one_line(text: object) -> str:
    return " ".join(printable(text).split())
