"""Traces that arrive as spans.

Each format gives its spans in one form: a dict with a `span_id` and any of

    parent, name, start, end (ISO), order (breaks ties), error, input, output,
    kind      model, tool, retriever, embedding, agent or chain; trace for what a source says of
              the whole; message for one turn; prompt and reply for a turn logged under a model
              span; score
    tool, call_id                   of a tool span
    model, response_id, usage       of a model span; usage holds our metric names
    evaluation, subject, revision   of a score; the last revision of a subject counts
    metadata                        agent, version, source, tags and extra, for the trace

A format may leave OpenTelemetry's flat `attributes` and `resource` for the workers to interpret.
"""

from workbench.core.readers.spans.assembly import assemble
from workbench.core.readers.spans.joining import join_spans

__all__ = ["assemble", "join_spans"]
