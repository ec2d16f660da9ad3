"""The little of `promptfoo eval` that evalkeep uses: a Python agent, and checks run by Node.js."""

import argparse
import json
import runpy
import subprocess
from pathlib import Path

import yaml

_JUDGE = """
const trials = JSON.parse(require("fs").readFileSync(0));
const holds = (output, code) => Boolean(new Function("output", `return ${code}`)(output));
const verdicts = trials.map(([output, checks]) => checks.map(c => holds(output, c.value)));
console.log(JSON.stringify(verdicts));
"""


def _answer(agent, test):
    try:
        return {"response": agent(test["vars"]["input"], {}, {"vars": test["vars"]})}
    except RuntimeError as error:
        return {"error": str(error), "failureReason": 2, "response": {"output": None}}


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--config", type=Path)
    parser.add_argument("--output", type=Path)
    parser.add_argument("--repeat", type=int, default=1)
    given, _ = parser.parse_known_args()
    config = yaml.safe_load(given.config.read_text())
    script, function = config["providers"][0]["id"].removeprefix("file://").rsplit(":", 1)
    agent = runpy.run_path(given.config.parent / script)[function]
    rows = [{"testCase": test} | _answer(agent, test) for test in config["tests"] * given.repeat]
    trials = json.dumps([[row["response"]["output"], row["testCase"]["assert"]] for row in rows])
    verdicts = json.loads(subprocess.check_output(["node", "-e", _JUDGE], input=trials.encode()))
    for row, held in zip(rows, verdicts, strict=True):
        if "error" not in row:
            grading = {"pass": all(held), "reason": "Custom function returned false"}
            row |= {"success": all(held), "failureReason": 1, "gradingResult": grading}
    given.output.write_text(json.dumps({"results": {"version": 3, "results": rows}}))


if __name__ == "__main__":
    main()
