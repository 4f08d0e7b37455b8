"""Write the result pages, their charts and the README's headline figures from the result files."""

import hashlib
import operator
import re
from collections.abc import Iterable
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from constellation_sim.plots.style import styled
from results import charts, inputs, search, studies
from results.stored import FILES, ROOT, Figure, image, stored

TEMPLATES = Path(__file__).with_name("templates")
_HEADLINES = re.compile(r"(?ms)(?<=^## Headline figures\n\n).*?(?=^## )")


class StaleClaim(AssertionError):
    """A sentence of a template is not true of the result files."""


def claim(*conditions: bool) -> str:
    """Stands beside a sentence, and writes nothing. The traceback names the template's line."""
    for number, holds in enumerate(conditions, 1):
        if not holds:
            raise StaleClaim(f"condition {number} no longer holds; rewrite its sentence")
    return ""


def coded(names: Iterable[str]) -> dict[str, str]:
    """Headings for a table's rows or columns: each name, as code."""
    return {name: f"`{name}`" for name in names}


def pages() -> dict[Path, str]:
    """The text that each page should have."""
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        undefined=StrictUndefined,
        keep_trailing_newline=True,
    )
    environment.globals |= {"claim": claim, "stored": stored, "coded": coded}
    environment.globals |= {
        "charts": charts,
        "search": search,
        "studies": studies,
        "inputs": inputs,
    }
    environment.globals["made"] = [n for n in studies.STUDIES if (FILES / f"{n}.csv").exists()]
    environment.filters["merged"] = operator.or_
    environment.filters["digits"] = lambda value: Figure([value])
    environment.filters["points"] = lambda value: Figure([value], decimals=1)
    texts = {
        ROOT / "docs" / file.stem: environment.get_template(file.name).render()
        for file in sorted(TEMPLATES.glob("results*.md.jinja"))
    }
    readme = ROOT / "README.md"
    before, after = _HEADLINES.split(readme.read_text("utf-8"))
    headlines = environment.get_template("headlines.md.jinja").render()
    return texts | {readme: f"{before}{headlines}\n{after}"}


def files_digest() -> str:
    """Each chart carries it, so a test can tell a stale one without comparing pixels."""
    tables = (file.read_text("utf-8") for file in sorted(FILES.glob("*.csv")))
    return hashlib.sha256("".join(tables).encode()).hexdigest()


def publish() -> None:
    for page, text in pages().items():
        page.write_text(text, "utf-8", newline="\n")
    with styled(None):
        for name, draw in charts.CHARTS.items():
            draw().savefig(image(name), dpi=140, metadata={"Source": files_digest()})


if __name__ == "__main__":
    publish()
