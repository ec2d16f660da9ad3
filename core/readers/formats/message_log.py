"""Logs with one message to a line and a conversation id on each, such as Claude Code's."""

from workbench.core.models.fields import as_text
from workbench.core.readers.format import Format, Spans
from workbench.core.readers.messages import is_message, token_metrics
from workbench.core.readers.payloads import structure
from workbench.core.readers.records import BadRecordError, Json
from workbench.core.readers.values import first, iso_time, present

CONVERSATION_IDS = (
    "sessionId",
    "session_id",
    "conversation_id",
    "conversationId",
    "thread_id",
    "chat_id",
    "trace_id",
)


def _message(record: Json) -> Json | None:
    if is_message(record.get("message")):
        return dict(record["message"])
    if not is_message(record):
        return None
    content = first(record, "content", "parts", "text", "message")
    links = {key: structure(record.get(key)) for key in ("tool_calls", "tool_call_id", "name")}
    return present(role=first(record, "role", "type"), content=content, **links)


def recognise(record: Json) -> bool:
    message = _message(record)
    return bool(first(record, *CONVERSATION_IDS) is not None and message and "content" in message)


def spans(record: Json) -> Spans:
    message = _message(record)
    if message is None:
        # Summaries, snapshots and other bookkeeping carry no message.
        if record.get("type") in (None, "user", "assistant"):
            raise BadRecordError("not a message with a role", "message")
        return
    conversation = first(record, *CONVERSATION_IDS)
    if conversation is None:
        raise BadRecordError("missing", "session_id")
    if not message.keys() & {"content", "parts", "tool_calls"} and "message" in record:
        raise BadRecordError("missing", "message.content")
    moment = first(record, "timestamp", "created_at", "time")
    own_id = first(record, "uuid", "message_id", "id")
    yield (
        as_text(conversation),
        present(
            span_id=own_id and f"{own_id} {iso_time(moment)}",
            kind="message",
            start=iso_time(moment),
            response_id=as_text(message.get("id")),
            model=as_text(message.pop("model", None) or record.get("model")),
            usage=token_metrics(message.pop("usage", None)),
            input=message,
            metadata=present(version=as_text(record.get("version"))),
        ),
    )


FORMAT = Format("message-log", recognise, spans=spans)
