"""Finding a phrase in traces."""

import json

import re2

CONDITION = """(
    regexp_matches(body, $in_body) OR contains(lower(trace_id), $phrase) OR key IN (
        SELECT key FROM current_notes WHERE contains(lower(note), $phrase)
        UNION ALL SELECT key FROM current_labels WHERE contains(lower(summary), $phrase)
        UNION ALL SELECT key FROM signatures WHERE contains(lower(title), $phrase)
    )
)"""


def parameters(phrase: str) -> dict[str, str]:
    """Values for `CONDITION`. Case is ignored, and so are the names of a trace's fields."""
    stored = re2.escape(json.dumps(phrase.strip(), ensure_ascii=False)[1:-1])
    to_end_of_value = r'(?:[^"\\]|\\.)*"[,}\]]'
    return {"in_body": f"(?i){stored}{to_end_of_value}", "phrase": phrase.strip().lower()}
