"""The summary as one HTML file."""

from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup

from onetree.export.pictures import colours
from onetree.export.pictures.lettering import FONTS
from onetree.export.pictures.scene import make_scene
from onetree.export.pictures.svg import to_svg
from onetree.report.blocks import MODEL, Cell, Section, Table
from onetree.report.charts import Chart, Series, linear, logarithmic, share_text, tick_text
from onetree.tree import Tree
from onetree.version import __version__

SCRIPTS = ("text.js", "tree.js", "drawing.js", "view.js", "panels.js", "what-if.js", "tables.js", "main.js")
PRINTED_WIDTH, PRINTED_HEIGHT, PRINTED_DEPTH = 1150, 1400, 7  # the most that can be read on a sheet of paper
FRONTIER_ROWS = {
    "validation": "Measured on validation rows, which helped to choose the size, so it is not the audit's figure.",
    "synthetic": "Measured on made-up rows that the model labelled, not on real ones, so it is not the audit's figure.",
    "fitted": "Measured on the rows that the tree was fitted on, so it reads higher than new rows would.",
}


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("onetree.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False, "allow_nan": False}
    environment.filters["shade"] = lambda strength: colours.blend("#f3f6fa", colours.HUES[0], strength)
    environment.filters["ink"] = colours.ink_on
    return environment


def _static(*names: str) -> Markup:
    folder = files("onetree.report") / "static"
    return Markup("\n".join((folder / name).read_text(encoding="utf-8") for name in names))


def render(tree: Tree, **parts: Any) -> str:
    return (
        _environment()
        .get_template("page.html")
        .render(
            **parts,
            picture=_picture(tree),
            frontier=frontier_chart(tree),
            fonts=Markup(FONTS),
            style=_static("page.css", "tree.css"),
            script=_static(*SCRIPTS),
            version=__version__,
        )
    )


def _picture(tree: Tree) -> Markup:
    """For paper, and for readers without JavaScript."""
    for leaves in (32, 24, 20, 16, 14, 12, 10, 8, 6, 4):
        scene = make_scene(tree, leaves, PRINTED_DEPTH, None)
        if scene.width <= PRINTED_WIDTH and scene.height <= PRINTED_HEIGHT:
            break
    return Markup(to_svg(scene, "The top of the tree. The table of rules says the same in words."))


def frontier_chart(tree: Tree) -> Chart | None:
    points = sorted(point for point in tree.frontier if point[0] >= 1)
    if len(points) < 2:
        return None
    sizes, fidelities = zip(*points, strict=True)
    is_direct = tree.origin.get("method") == "direct"
    if tree.classes is None:
        y = linear("R²" if is_direct else "R² against the model", fidelities, tick_text)
    else:
        y = linear("Accuracy" if is_direct else "Agreement with the model", fidelities, share_text)
    note = FRONTIER_ROWS.get(str(tree.origin.get("frontier_rows")), "")
    return Chart("Size and fidelity", logarithmic("Leaves", sizes[-1]), y, [Series("", sizes, fidelities, MODEL)], note)


def origin_section(tree: Tree) -> Section:
    origin, model = tree.origin, tree.origin.get("model", {})
    facts = {"Method": origin.get("method"), "Model": model.get("kind"), "Fingerprint": model.get("fingerprint")}
    for title, key in ("Options", "options"), ("Versions", "versions"):
        if isinstance(origin.get(key), dict):
            facts[title] = ", ".join(f"{k} = {v}" for k, v in origin[key].items() if v not in (None, [], {}, ()))
    rows = [[Cell(title), Cell(str(fact))] for title, fact in facts.items() if fact]
    return Section("origin", "How the tree was made", [], [Table("", (), rows, wide=True)] if rows else [])
