"""HTML forms of things, shared by notebooks, pages and reports. All text is escaped."""

import re
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import jinja2


@cache
def _templates() -> "jinja2.Environment":
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["around_commands"] = re.compile("`(workbench [^`]*)`").split
    return environment


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values)


@cache
def stylesheet() -> str:
    """The styles of every template. They suit light and dark pages alike."""
    folder = files(__name__) / "templates"
    sheets = sorted((f for f in folder.iterdir() if f.name.endswith(".css")), key=lambda f: f.name)
    return f"<style>{''.join(sheet.read_text('utf-8') for sheet in sheets)}</style>"


def for_notebook(html: str) -> str:
    # Jupyter would typeset $x$ as mathematics without these classes.
    return f'{stylesheet()}<div class="tex2jax_ignore mathjax_ignore">{html}</div>'
