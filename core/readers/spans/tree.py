"""A trace's spans as a tree. Parents may be missing, and ids may even form a cycle."""

from collections.abc import Callable

from workbench.core.readers.records import Json


def position(span: Json) -> tuple[str, int, str]:
    return span.get("start", ""), span.get("order", 0), span["span_id"]


class Tree:
    def __init__(self, spans: list[Json]) -> None:
        self.spans = sorted(spans, key=position)
        self._by_id = {span["span_id"]: span for span in spans}

    def parent(self, span: Json) -> Json | None:
        return self._by_id.get(span.get("parent"))

    def ancestors(self, span: Json) -> list[Json]:
        """From the top down."""
        line: dict[str, Json] = {span["span_id"]: span}
        while (parent := self.parent(span)) and parent["span_id"] not in line:
            line[parent["span_id"]] = span = parent
        return list(line.values())[:0:-1]

    def innermost(self, wanted: Callable[[Json], object]) -> list[Json]:
        """The wanted spans that have no wanted span beneath them."""
        found = [span for span in self.spans if wanted(span)]
        above: set[str] = set()
        for span in found:
            while (parent := self.parent(span)) and parent["span_id"] not in above:
                above.add(parent["span_id"])
                span = parent
        return [span for span in found if span["span_id"] not in above]

    def last_root(self) -> Json | None:
        """The span whose end is the trace's end. Without a true root, orphans are roots."""
        roots = [span for span in self.spans if "parent" not in span] or [
            span for span in self.spans if not self.parent(span) and span.get("kind") != "tool"
        ]
        return max(
            roots, key=lambda span: str(span.get("end", span.get("start", ""))), default=None
        )
