"""The manual as a site: `nox -s docs`.

The pages are plain Markdown, to be read in the repository too. What only the site needs is added
here: the navigation, pages for linked source files, and links to the reference.
"""

import html
import os
import re
from importlib import metadata
from pathlib import Path
from pkgutil import resolve_name

from docutils import nodes
from sphinx import addnodes

DOCS = Path(__file__).resolve().parent
ROOT = DOCS.parent

project = "ctp"
release = metadata.version("ctp")

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]
source_suffix = {".md": "markdown", ".myst": "markdown", ".rst": "restructuredtext"}
exclude_patterns = ["_build", "_site", "examples"]
templates_path = ["_site/templates"]
smartquotes_action = "D"  # Only dashes: quotes in the text are those of Python strings.

myst_heading_anchors = 4
myst_url_schemes = {"http": None, "https": None, "source": "source/{{path}}.html"}

default_role = "literal"
autodoc_default_options = {"members": True}
autodoc_typehints = "none"  # Arrays, dtypes and devices are all `Any`.
autosummary_generate = False
napoleon_google_docstring = False
napoleon_use_ivar = True
napoleon_use_param = False
napoleon_use_rtype = False
toc_object_entries_show_parents = "hide"

html_theme = "pydata_sphinx_theme"
html_title = f"ctp {release}"
html_static_path = ["_site/static"]
html_css_files = ["manual.css"]
html_sidebars = {"**": ["pages.html"]}
html_context = {"default_mode": "auto"}
html_copy_source = False
html_show_copyright = False
html_theme_options = {
    "navbar_center": [],
    "secondary_sidebar_items": ["page-toc"],
    "show_toc_level": 2,
    "search_as_you_type": True,
    "footer_start": [],
    "footer_end": [],
}

#: Pages whose text is outside this folder. Sphinx finds each by a stub of that name.
OUTSIDE = {
    "index": ROOT / "README.md",
    "changelog": ROOT / "CHANGELOG.md",
    "contributing": ROOT / "CONTRIBUTING.md",
}
#: The modules whose functions a page names with no prefix.
BARE_NAMES = {"extra": ["ctp.extra", "ctp.special"], "random": ["ctp.random.Generator"]}
SOURCE_LANGUAGES = {".py": "python", ".toml": "toml"}
LINK = re.compile(r"(?<=\]\()(?!https?:)[^)#\s]+")


def is_source(path):
    return path.is_dir() or (path.is_file() and path.suffix in SOURCE_LANGUAGES)


def site_link(target):
    """Spell a link to a file of the repository as a page in this folder must."""
    for name, path in OUTSIDE.items():
        if target == path:
            return f"{name}.myst"
    if is_source(target):
        return f"source:{target.relative_to(ROOT).as_posix()}"
    return Path(os.path.relpath(target, DOCS)).as_posix()


def navigation(readme):
    """Turn the README's tables of pages into toctrees, so that the two cannot disagree."""
    trees = []
    for section in readme.partition("\n## Manual\n")[2].split("\n### ")[1:]:
        caption = section.partition("\n")[0]
        entries = []
        for title, page in re.findall(r"^\| \[(.*?)\]\((\w[\w-]*)\.\w+\)", section, re.MULTILINE):
            entries.append(f"{title} <{page}>")
            if page == "api":
                entries.append("reference/*")
        trees += ["```{toctree}", ":hidden:", ":glob:", f":caption: {caption}", "", *entries, "```"]
    return "\n".join(["", *trees, ""])


def read_page(app, name, source):
    path = OUTSIDE.get(name, DOCS / f"{name}.md")
    if path.exists():
        app.env.note_dependency(str(path))
        text = path.read_text(encoding="utf-8")
        text = LINK.sub(lambda link: site_link((path.parent / link[0]).resolve()), text)
        source[0] = text + navigation(text) if name == "index" else text


def source_pages(app):
    """Yield a page for each source file, or folder of them, that the manual links to."""
    targets = {
        (page.parent / link).resolve()
        for page in [*OUTSIDE.values(), *DOCS.glob("*.md")]
        for link in LINK.findall(page.read_text(encoding="utf-8"))
    }
    for target in sorted(filter(is_source, targets)):
        name = target.relative_to(ROOT).as_posix()
        body = [f"<h1>{html.escape(name)}</h1>"]
        for path in sorted(target.glob("*.*")) if target.is_dir() else [target]:
            if language := SOURCE_LANGUAGES.get(path.suffix):
                if path != target:
                    body.append(f"<h2>{html.escape(path.name)}</h2>")
                code = path.read_text(encoding="utf-8")
                body.append(app.builder.highlighter.highlight_block(code, language))
        yield f"source/{name}", {"title": html.escape(name), "body": "".join(body)}, "page.html"


def summarise_module(app, what, name, module, options, lines):
    """Open a module's reference with a table of its public names."""
    if what == "module" and len(module.__all__) > 1:
        names = [n for n in module.__all__ if callable(getattr(module, n))]
        lines += ["", ".. autosummary::", "   :nosignatures:", "", *(f"   {n}" for n in names), ""]


def hide_signature(app, what, name, obj, options, signature, returns):
    """`Tensor` has no instances; the signature that Sphinx finds is that of the refusal."""
    return ("", None) if name == "ctp.Tensor" else None


def link_names(app, doctree):
    """Link code such as `ctp.jit` to the reference. A name that is not there stays plain."""
    page = app.env.docname
    for literal in list(doctree.findall(nodes.literal)):
        match = re.fullmatch(r"([\w.]+)(\(.*\))?", literal.astext())
        if not match or isinstance(
            literal.parent, nodes.reference | nodes.title | addnodes.pending_xref
        ):
            continue
        name = match[1]
        if name.startswith(("extra.", "special.")):
            name = f"ctp.{name}"
        for owner in BARE_NAMES.get(page, []):
            if name in dir(resolve_name(owner)):
                name = f"{owner}.{name}"
        if name.startswith(("ctp.", "ctp_conformance.")):
            link = addnodes.pending_xref(
                refdomain="py", reftype="obj", reftarget=name, refdoc=page, refexplicit=True
            )
            literal.replace_self(link)
            link += literal


def setup(app):
    app.connect("source-read", read_page)
    app.connect("html-collect-pages", source_pages)
    app.connect("autodoc-process-docstring", summarise_module)
    app.connect("autodoc-process-signature", hide_signature)
    app.connect("doctree-read", link_names)
