"""Checks on what the project calls: the sentence model, the language model and the targets."""

import re
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import httpx

from workbench.core.config import Config
from workbench.core.curation.vectors import FamilySettings
from workbench.core.errors import WorkbenchError
from workbench.core.families.embedding import load_encoder
from workbench.core.health.checks import Finding
from workbench.core.health.secrets import without_secrets
from workbench.core.health.settings import misspelling_in, unset_variables
from workbench.core.llm.blocking import run_blocking
from workbench.core.llm.client import ModelClient
from workbench.core.llm.endpoint import Endpoint, ModelError, configured_endpoint
from workbench.core.llm.env import conceal_env, resolve_env
from workbench.core.targets import connect
from workbench.core.targets.file import parse_target
from workbench.core.targets.secrets import references_to_conceal, variables_of
from workbench.core.targets.target import Target
from workbench.core.wording import some

PATIENCE = 10.0
_OFFLINE = Finding("unchecked", "Its server was not contacted, as you asked.")
_NO_LIST = re.compile(r"answered (403|404|405|501):|did not answer in the")


def sentence_model(config: Config, *, offline: bool) -> Finding:
    name = config.read("families", FamilySettings).model
    if name is None:
        return Finding("ok", "None is wanted, so grouping uses TF-IDF alone.")
    if encoder := load_encoder(name, download=False):
        [vector] = encoder.encode(["The refund was sent twice."])
        return Finding("ok", f"{name} loads, and gives vectors of {len(vector)} numbers.")

    def fetch() -> str:
        if not load_encoder(name):
            raise WorkbenchError(
                f"The hub cannot supply {name}.", "Name a folder as families.model."
            )
        return f"Downloaded {name}."

    return Finding(
        "warning",
        f"{name} is not on this machine.",
        "A discovery downloads it, or else uses TF-IDF alone, which misses paraphrases.",
        fix=None if offline else fetch,
    )


def language_model(config: Config, *, offline: bool) -> Finding:
    endpoint = configured_endpoint(config)
    if endpoint is None:
        return Finding("ok", "None is set up, and none is needed.")
    if problem := unset_variables([endpoint.base_url, endpoint.api_key], config.path.parent):
        return Finding("failed", problem)
    return _OFFLINE if offline else _offers_model(endpoint)


def target(root: Path, name: str, entry: Any, *, offline: bool, may_run: bool) -> Finding:
    if problem := misspelling_in(entry):
        return Finding("failed", problem)
    agent = parse_target(name, entry)
    if problem := unset_variables([f"${{{each}}}" for each in variables_of(agent)], root):
        return Finding("failed", problem)
    if not may_run:
        return Finding("unchecked", "A project that is open read-only starts no target.")
    try:
        found = _reached(agent, root, offline)
    except WorkbenchError as error:
        found = Finding("failed", error.message, error.hint)
    message = conceal_env(found.message, references_to_conceal(agent))
    return replace(found, message=without_secrets(message))


def _reached(agent: Target, root: Path, offline: bool) -> Finding:
    connect.check(agent, root)
    if agent.kind == "command":
        return Finding("ok", "Its program and its files are there. It was not run.")
    if agent.kind not in ("http", "model"):
        return Finding("ok", f"{agent.location} loads. It was not called.")
    if offline:
        return _OFFLINE
    if agent.kind == "http":
        return _answers(agent)
    endpoint = agent.endpoint()
    return _offers_model(endpoint.model_copy(update={"model": resolve_env(endpoint.model)}))


def _answers(agent: Target) -> Finding:
    # Not the target's own path, where any request might set the agent to work.
    origin = f"{urlsplit(resolve_env(agent.url)).scheme}://{connect.server_of(agent)}/"
    server = f"The server of {agent.url}"
    try:
        with httpx.stream("OPTIONS", origin, timeout=PATIENCE) as response:
            status = response.status_code
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        cause = str(error) or type(error).__name__
        hint = "Check the url, and that the server is running."
        return Finding("failed", f"{server} cannot be reached: {cause}.", hint)
    if status in (502, 503, 504):
        return Finding("failed", f"{server} answers {status}: what is behind it may be down.")
    return Finding("ok", f"{server} answers. No test was sent.")


def _offers_model(endpoint: Endpoint) -> Finding:
    async def ask() -> list[str]:
        hurried = endpoint.model_copy(update={"timeout": PATIENCE, "retries": 0})
        async with ModelClient(hurried) as client:
            return await client.list_models()

    where, wanted = endpoint.base_url, endpoint.model
    try:
        names = run_blocking(ask())
    except ModelError as error:
        if isinstance(error.__context__, httpx.ReadTimeout):
            return Finding("failed", error.message)
        if not _NO_LIST.search(error.message):
            raise
        # Some servers, and some keys, answer chats and list nothing.
        message = f"It gives no list to look for {wanted} in. {error.message}"
        return Finding("unchecked", without_secrets(message), error.hint)
    # Servers list an alias under its tag, its date or its folder.
    alias = rf"(models/)?{re.escape(wanted.removesuffix('-latest'))}(:latest|-latest|-\d{{8}})?"
    if any(re.fullmatch(alias, name) for name in names):
        return Finding("ok", without_secrets(f"{where} answers, and lists {wanted}."))
    nearest = get_close_matches(wanted, names, 5, 0)
    return Finding(
        "failed",
        without_secrets(f"{where} answers, but does not list {wanted}."),
        without_secrets(f"The nearest: {some(nearest, 5)}.") if names else "It lists no model.",
    )
