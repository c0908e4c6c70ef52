"""The parts of a report as one HTML file."""

from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup, escape

from onetree.export.languages.javascript import HELPERS, derived_function
from onetree.export.pictures import colours
from onetree.export.pictures.lettering import FONTS
from onetree.export.pictures.scene import make_scene
from onetree.export.pictures.svg import to_svg
from onetree.report import blocks
from onetree.report.blocks import Section, TableBlock, TableCell
from onetree.tree import Tree
from onetree.version import __version__

STYLES = ("page.css", "tables.css", "tree.css")
SCRIPTS = ("text", "tree", "boxes", "details", "view", "search", "fields", "what-if", "tables", "links", "main")
PRINTED_WIDTH, PRINTED_HEIGHT, PRINTED_DEPTH = 1150, 1400, 7  # the most that can be read on a sheet of paper
PORTRAIT = 930  # a table that needs more pixels than this on a screen is too wide for A4, even in print's small type
HEAT = "#f3f6fa", "#6fb1e0"  # light enough at its darkest for dark text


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
    environment.filters |= {
        "shade": lambda strength: colours.blend(*HEAT, strength),
        "breakable": lambda text: escape(text).replace("_", Markup("_<wbr>")) if "_" in text else text,
        "prose": blocks.prose,
    }
    environment.tests |= {
        "long_word": lambda text: blocks.longest_word(text, blocks.SMALL_FONT, bold=True) > blocks.LONGEST_WORD,
        "landscape": _is_landscape,
    }
    environment.globals["listed_names"] = blocks.LISTED_NAMES
    return environment


def _is_landscape(section: Section) -> bool:
    return section.id == "rules" and section.blocks[0].least_width > PORTRAIT


def _static(*names: str) -> Markup:
    folder = files("onetree.report") / "static"
    return Markup("\n".join((folder / name).read_text(encoding="utf-8") for name in names))


def render(tree: Tree, **parts: Any) -> str:
    template = _environment().get_template("page.html")
    return template.render(
        **parts,
        picture=_picture(tree),
        fonts=Markup(FONTS),
        style=_static(*STYLES),
        derive=_derive(tree),
        local_seconds=Markup(HELPERS["localSeconds"]),
        script=_static(*(f"{name}.js" for name in SCRIPTS)),
        version=__version__,
    )


def _derive(tree: Tree) -> Markup:
    """The JavaScript export's own code for the derived columns, so that the form takes the same branches."""
    if not tree.derived:
        return Markup("() => []")
    return Markup(derived_function(tree))


def _picture(tree: Tree) -> Markup:
    """For readers without JavaScript."""
    for leaves in (24, 16, 12, 8, 4):
        scene = make_scene(tree, leaves, PRINTED_DEPTH, "none", has_heading=False)
        if scene.width <= PRINTED_WIDTH and scene.height <= PRINTED_HEIGHT:
            break
    return Markup(to_svg(scene, "The top of the tree. The table of rules says the same in words."))


def origin_section(tree: Tree) -> Section:
    origin, model = tree.origin, tree.origin.get("model", {})
    facts = {"Method": origin.get("method"), "Model": model.get("kind"), "Fingerprint": model.get("fingerprint")}
    for title, key in ("Options", "options"), ("Versions", "versions"):
        if isinstance(origin.get(key), dict):
            facts[title] = ", ".join(f"{k} = {v}" for k, v in origin[key].items() if v not in (None, [], {}, ()))
    rows = [[TableCell(title), TableCell(str(fact))] for title, fact in facts.items() if fact]
    ways = {"distill": "distilled from the model's answers", "exact": "worked out from the model's own trees"}
    ways |= {"direct": "learned from true labels", "compare": "learned from the differences between the two"}
    way = ways.get(str(origin.get("method")))
    conclusion = f"It was {way}{', and then edited by a person' * tree.is_edited}."
    if way is None:
        conclusion = "A person wrote or edited it." if tree.is_edited else "This is what the tree has on record."
    return Section(
        "origin", "Origin", "How the tree was made", conclusion, [], [TableBlock("", (), rows, wide=True)] * bool(rows)
    )
