"""Writes inspect.eval and inspect.json. Run it in this folder, with inspect-ai installed."""

import tempfile
from pathlib import Path

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.log import read_eval_log, write_eval_log
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import Score, includes, scorer
from inspect_ai.solver import generate, use_tools
from inspect_ai.tool import ToolError, tool

MODEL = "mockllm/model"


@tool
def look_up():
    async def execute(order: str):
        """Find an order.

        Args:
            order: Its number.
        """
        if order == "missing":
            raise ToolError("No such order")
        if order == "crash":
            raise RuntimeError("The database is down")
        return "shipped " * 30

    return execute


@scorer(metrics={"polite": [], "stars": []})
def review():
    async def score(state, target):
        return Score(value={"polite": "C", "stars": 4}, explanation="Courteous")

    return score


def answer(messages, tools, tool_choice, config):
    order, last = messages[0].text, messages[-1]
    if last.role == "user" or order == "loop":
        output = ModelOutput.for_tool_call(MODEL, "look_up", {"order": order})
    else:
        output = ModelOutput.from_content(MODEL, "Sorry" if last.error else "It has shipped")
    output.usage = ModelUsage(input_tokens=10, output_tokens=2, total_tokens=12)
    return output


task = Task(
    name="orders",
    dataset=[Sample(id=o, input=o, target="shipped") for o in ("good", "missing", "crash", "loop")],
    solver=[use_tools(look_up()), generate()],
    scorer=[includes(), review()],
    message_limit=6,
    epochs=2,
)
with tempfile.TemporaryDirectory() as folder:
    model = get_model(MODEL, custom_outputs=answer)
    (written,) = eval(task, model=model, log_dir=folder, fail_on_error=False, display="none")
    log = read_eval_log(written.location)

# Tracebacks and events name folders of the machine that ran this.
log.eval.revision = log.eval.task_file = None
for sample in log.samples:
    sample.events = []
    if sample.error:
        sample.error.traceback = sample.error.traceback_ansi = ""
for name in ("inspect.eval", "inspect.json"):
    Path(name).unlink(missing_ok=True)
    write_eval_log(log, name)
