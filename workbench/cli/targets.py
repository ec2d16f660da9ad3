"""Commands that say how to reach agents."""

import json
import os
import re
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from workbench.cli.session import Limit, Session, command, group
from workbench.core.errors import WorkbenchError

if TYPE_CHECKING:
    from workbench.api import Project

app = typer.Typer()
targets = group("Say how to reach the agents that tests run against.")
app.add_typer(targets, name="targets")

Name = Annotated[str, typer.Argument(help="The target's name.")]
Concurrency = Annotated[
    int | None, typer.Option(min=1, help="Trials in flight at once, per server. Default: 4.")
]


def _text(help: str, *flags: str) -> Any:
    return typer.Option(*flags, help=help)


def _pairs(help: str) -> Any:
    return typer.Option(metavar="NAME=VALUE", help=f"{help} Repeatable.")


@command(targets)
def add(
    cli: Session,
    name: Name,
    kind: Annotated[str, _text("http, python, javascript, model or command.", "--type")],
    description: str | None = None,
    url: Annotated[str | None, _text("http: the endpoint. model: the server's base URL.")] = None,
    method: Annotated[str | None, _text("http. Default: POST.")] = None,
    header: Annotated[list[str] | None, _pairs("http. Give a secret as '${NAME}'.")] = None,
    body: Annotated[str | None, _text("http: JSON with {{input}}, {{messages}}...")] = None,
    output_path: Annotated[str | None, _text("http: the answer. Default: json.output.")] = None,
    tool_calls_path: Annotated[str | None, _text("http. Default: json.toolCalls.")] = None,
    path: Annotated[str | None, _text("python, javascript: the script.")] = None,
    function: Annotated[str | None, _text("python, javascript. Default: call_api.")] = None,
    interpreter: Annotated[str | None, _text("python, javascript: what runs it.")] = None,
    provider: Annotated[str | None, _text("model: openai:MODEL or anthropic:MODEL.")] = None,
    api_key: Annotated[str | None, _text("model: a '${NAME}' reference.")] = None,
    system: Annotated[str | None, _text("model: the system prompt.")] = None,
    config: Annotated[str | None, _text("JSON: a model's parameters, or a function's.")] = None,
    program: Annotated[str | None, _text("command: what to run.", "--command")] = None,
    workspace: Annotated[str | None, _text("command: the folder to copy for each trial.")] = None,
    grader: Annotated[str | None, _text("command: exits 0 to pass and 1 to fail.")] = None,
    env: Annotated[
        list[str] | None, _pairs("Added to a script's or command's environment.")
    ] = None,
    setup: Annotated[list[str] | None, _pairs("Recorded with each run, as in model=m1.")] = None,
    timeout: Annotated[float | None, _text("Seconds for one answer. Default: 120.")] = None,
    retries: Annotated[int | None, _text("After a 429 or a 5xx. Default: 3.")] = None,
    concurrency: Concurrency = None,
    replace: Annotated[bool, _text("Overwrite a target of this name.", "--replace")] = False,
) -> None:
    """Record a target in targets.yaml.

    Example: workbench targets add v2 --type python --path agent.py --function answer
    """
    project = cli.project_or_new()
    extract = {"output": output_path, "tool_calls": tool_calls_path}
    target = project.add_target(
        name,
        kind.lower(),
        replace=replace,
        description=description,
        url=url,
        method=method,
        headers=_mapping(header, "--header"),
        body=_json(body, "--body"),
        extract={part: where for part, where in extract.items() if where},
        path=_from_root(path, project.root),
        function=function,
        interpreter=interpreter,
        provider=provider,
        api_key=api_key,
        system=system,
        config=_json(config, "--config"),
        command=program,
        workspace=_from_root(workspace, project.root),
        grader=grader,
        env=_mapping(env, "--env"),
        setup=_mapping(setup, "--setup"),
        timeout=timeout,
        retries=retries,
        concurrency=concurrency,
    )
    cli.result({"name": name} | target.settings(), f"Saved {name}: {target.location}")
    cli.next(f"workbench run --target {shlex.quote(name)}")


def _mapping(pairs: list[str] | None, flag: str) -> dict[str, str]:
    split = [re.fullmatch(r"\s*([^=:\s]+)\s*[=:]\s*(.*)", pair, re.DOTALL) for pair in pairs or []]
    if not all(split):
        raise WorkbenchError(f"{flag} takes NAME=VALUE.")
    return {pair[1]: pair[2] for pair in split if pair}


def _json(text: str | None, flag: str) -> Any:
    try:
        return json.loads(text) if text else None
    except ValueError as error:
        hint = 'Placeholders go in quotes too: \'{"message": "{{input}}"}\'.'
        raise WorkbenchError(f"{flag} is not valid JSON: {error}.", hint) from None


def _from_root(path: str | None, root: Path) -> str | None:
    """A path typed in another folder, as targets.yaml needs it."""
    if path is None or Path(path).is_absolute() or not Path(path).exists():
        return path
    return Path(os.path.relpath(Path(path).resolve(), root)).as_posix()


def project_with_targets(cli: Session) -> "Project":
    """A fresh checkout may hold targets.yaml and no project yet."""
    has_file = ((cli.folder or Path.cwd()) / "targets.yaml").exists()
    return cli.project_or_new() if has_file else cli.project


@command(targets, "list")
def list_targets(cli: Session, limit: Limit = 0) -> None:
    """List the targets."""
    found = project_with_targets(cli).targets()
    columns = {"name": "", "kind": "", "location": ".60", "description": ".50"}
    cli.listing(found, columns, "No targets. Add one with `workbench targets add`.", limit)
    for name, missing, problem in found[["name", "missing_variables", "problem"]].to_numpy():
        if problem or missing:
            cli.notice(problem or f"{name} needs {', '.join(missing)} in the environment.")


@command(targets)
def show(cli: Session, name: Name) -> None:
    """Show a target's settings, and whether the variables that it needs are set."""
    import yaml

    from workbench.core.targets.secrets import variables_of

    target = project_with_targets(cli).target(name)
    variables = variables_of(target)
    cli.result(
        {"name": name} | target.model_dump(mode="json") | {"variables": variables},
        yaml.safe_dump({name: target.settings()}, sort_keys=False, allow_unicode=True).rstrip(),
        *(f"{each} is {'set' if is_set else 'not set'}." for each, is_set in variables.items()),
    )


@command(targets)
def check(cli: Session, name: Name) -> None:
    """Check that a target's variables are set and its script loads. Nothing is sent."""
    project_with_targets(cli).check_target(name)
    cli.result({"name": name, "ready": True}, f"{name} is ready to run.")


@command(targets)
def remove(cli: Session, name: Name) -> None:
    """Take a target out of targets.yaml. Its runs stay."""
    project_with_targets(cli).remove_target(name)
    cli.result({"removed": name}, f"Removed {name}.")
