"""The failure map as a Jupyter widget, whose lasso talks to Python."""

from functools import cache
from pathlib import Path
from typing import Any

import anywidget
import traitlets
from IPython.core.getipython import get_ipython
from plotly.offline import get_plotlyjs

from workbench.api.base import ids_in, one_of
from workbench.api.maps import COLOURINGS, MapMethods
from workbench.core.errors import WorkbenchError


@cache
def _script() -> str:
    """The installed Plotly and our view in one module, so that nothing is fetched."""
    view = Path(__file__).with_suffix(".js").read_text("utf-8")
    return f"const module = {{ exports: {{}} }};\n{get_plotlyjs()}\n{view}"


class MapWidget(anywidget.AnyWidget):
    """Lasso some dots, then `project.split(widget.selection)`.

    `selection`, `colour` and `search` can be read, set and observed. The map follows edits: it
    looks for them after each cell, and when the pointer comes back to it.
    """

    selection: Any = traitlets.Any().tag(sync=True)
    """The trace ids of the selected failures. It takes ids, or a DataFrame with `trace_id`."""
    colour = traitlets.Unicode("family")
    search = traitlets.Unicode(None, allow_none=True)
    _figure = traitlets.Unicode("{}").tag(sync=True)

    def __init__(self, project: MapMethods, *, colour: str, search: str | None) -> None:
        self._esm = _script()
        self._project = project
        self._on_map: set[str] = set()
        self._drawn: tuple[object, ...] = ()
        super().__init__(colour=colour, search=search, selection=[])
        self.refresh()
        self.observe(lambda change: self.refresh(), ["colour", "search"])
        self.on_msg(self._on_message)
        self._shell = get_ipython()
        if self._shell:
            self._shell.events.register("post_run_cell", self._after_cell)

    def refresh(self) -> None:
        """Redraw if the project has changed. Failures that have left the map are deselected."""
        if self._drawn == (self._project.store.stamp(), self.colour, self.search):
            return
        self._on_map = set(self._project.map_points()["trace_id"])
        drawn = (self._project.store.stamp(), self.colour, self.search)
        figure = self._project.map(colour=self.colour, search=self.search)
        with self.hold_sync():
            self._figure = figure.to_json()
            self.selection = [name for name in self.selection if name in self._on_map]
        self._drawn = drawn

    def close(self) -> None:
        if shell := self.__dict__.pop("_shell", None):
            shell.events.unregister("post_run_cell", self._after_cell)
        super().close()

    @traitlets.validate("colour")
    def _known_colouring(self, proposal: Any) -> str | None:
        return one_of(proposal["value"], COLOURINGS, "colouring")

    @traitlets.validate("selection")
    def _failures_on_the_map(self, proposal: Any) -> list[str]:
        given = proposal["value"]
        names = [] if given is None else list(dict.fromkeys(ids_in(given, "trace_id")))
        if not self._on_map.issuperset(names):
            self.refresh()
        for name in names:
            if name not in self._on_map:
                raise WorkbenchError(f"There is no failure {name} on the map.")
        return names

    def _after_cell(self, result: object) -> None:
        if self._project.store.exists():
            self.refresh()

    def _on_message(self, widget: object, message: dict[str, Any], buffers: object) -> None:
        """A large map draws only a sample, so Python decides what lies within a lasso."""
        if "outline" not in message:
            self.refresh()
            return
        within = self._project.failures_within(*message["outline"])
        found = self._project.search_failures(self.search) if self.search else self._on_map
        self.selection = [name for name in within if name in found]
