"""The fields that a column can fill, and what people call them."""

import re
from functools import lru_cache

from workbench.core.errors import WorkbenchError
from workbench.core.readers.scores import words_of

# For each field, the likeliest names come first.
_USUAL_NAMES = {
    "trace_id": "trace_id id uuid request_id interaction_id log_id message_id",
    "input": "input input_text question user_input user_query query user_message user_prompt"
    " prompt instruction request inputs problem user",
    "output": "output output_text response model_output actual_output generated_answer model_answer"
    " model_response completion prediction answer reply assistant_message agent_response"
    " final_answer actual outputs generation assistant",
    "messages": "messages conversation conversations history transcript trajectory traj turns"
    " chat_history chat_messages",
    "system": "system system_prompt system_message",
    "tool_calls": "tool_calls tools_called",
    "status": "passed pass pass_fail is_correct correct success is_success succeeded verdict"
    " resolved outcome result grade judgement judgment label correctness ok failed is_failure"
    " incorrect is_incorrect not_correct status",
    "score": "score final_score overall_score total_score reward eval_score accuracy grade",
    "reason": "reason failure_reason fail_reason explanation rationale critique judge_reason"
    " grader_reason reasoning",
    "error": "error error_message exception traceback",
    "feedback": "feedback user_feedback thumbs thumb thumbs_up vote helpful is_helpful was_helpful"
    " liked rating user_rating",
    "comment": "comment comments feedback_comment feedback_text user_comment note notes"
    " reviewer_notes feedback",
    "expected": "expected expected_output expected_answer reference reference_answer ground_truth"
    " gold gold_answer correct_answer target ideal answer",
    "expected_tool_calls": "expected_tool_calls expected_tools",
    "run": "run run_name experiment experiment_name variant config configuration run_id",
    "case_id": "case_id case test_id test_case test_case_id task_id question_id sample_id"
    " example_id instance_id item_id problem_id test_name test scenario task",
    "trial": "trial trial_index repeat repetition attempt epoch",
    "model": "model model_name model_id llm",
    "agent": "agent agent_name",
    "version": "version agent_version release",
    "tags": "tags tag category topic",
    "recorded_at": "recorded_at timestamp created_at datetime date time start_time created ts",
    "input_tokens": "input_tokens prompt_tokens tokens_in",
    "output_tokens": "output_tokens completion_tokens tokens_out",
    "total_tokens": "total_tokens tokens",
    "latency_ms": "latency_ms duration_ms response_time_ms elapsed_ms time_ms",
    "latency_s": "latency_s latency_sec latency_seconds duration_s duration_sec duration_seconds",
    "cost_usd": "cost_usd cost total_cost",
}
USUAL_NAMES = {
    field: [name.replace("_", "") for name in names.split()]
    for field, names in _USUAL_NAMES.items()
}
MAPPABLE_FIELDS = (*USUAL_NAMES, "runs")
"""Also `metrics.NAME` and `evaluations.NAME`. `runs` lists the columns of a wide table."""

METRIC_FIELDS = ("input_tokens", "output_tokens", "total_tokens", "latency_ms", "cost_usd")

_FIELD_OF = {name: field for field, names in reversed(USUAL_NAMES.items()) for name in names}
_NATIVE_PATHS = {
    "outcome.feedback.rating": "feedback",
    "outcome.feedback.comment": "comment",
    "expected.output": "expected",
    "expected.tool_calls": "expected_tool_calls",
}
_VERDICT_WORD = re.compile(r"\b(correct|pass|passed|success|verdict|resolved|solved|match)\b")
_AN_ANSWER = re.compile(r"\b(expected|should)\b|\bcorrect (answer|label|option|choice|class)$")
_FAULT_WORD = re.compile(r"\b(not|fail(ed|ure)?|incorrect|wrong|error|hallucinat\w+|toxic)\b")


def squeezed(name: str) -> str:
    return words_of(name).replace(" ", "")


@lru_cache(maxsize=4096)
def field_of(column: str) -> str | None:
    """The field that a column of this name usually is."""
    return _FIELD_OF.get(squeezed(column))


def names_a_verdict(column: str) -> bool:
    return bool(_VERDICT_WORD.search(words := words_of(column))) and not _AN_ANSWER.search(words)


@lru_cache(maxsize=4096)
def names_a_fault(column: str) -> bool:
    """Whether true is the bad value, as under `failed`, but not `pass_fail` or `no_error`."""
    words = words_of(column)
    faults = _FAULT_WORD.findall(words)
    says_pass = not words.startswith("not ") and _VERDICT_WORD.search(words)
    return len(faults) == 1 and not says_pass and not re.search(r"\b(no|free|check)\b", words)


def field_named(name: str) -> str:
    """The field that the user means by the left side of `--map`."""
    name = name.strip()
    plain = re.sub(r"^(outcome|metadata)\.|\.text$", "", _NATIVE_PATHS.get(name, name))
    if plain.removeprefix("metrics.") in (*METRIC_FIELDS, "latency_s") or plain in MAPPABLE_FIELDS:
        return plain.removeprefix("metrics.")
    if re.fullmatch(r"(metrics|evaluations)\..+", plain):
        return plain
    if found := field_of(plain):
        return found
    raise WorkbenchError(
        f"There is no field {name!r} to map.",
        f"Use {', '.join(MAPPABLE_FIELDS)}, metrics.NAME or evaluations.NAME.",
    )
