"""One entry of `targets.yaml`."""

import os
import re
import shlex
from typing import Annotated, Any, Literal, Self, get_args
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    model_validator,
)

from workbench.core.llm.endpoint import ANTHROPIC_URL, Endpoint, Provider, Tool
from workbench.core.llm.env import REFERENCE
from workbench.core.targets.templates import check_path, placeholders

Kind = Literal["http", "python", "javascript", "model", "command"]
KINDS: tuple[Kind, ...] = get_args(Kind)

_SCRIPT = ("path", "function", "interpreter", "config", "env")
_MODEL = ("provider", "url", "api_key", "system", "tools", "config", "input_price", "output_price")
SETTINGS_OF: dict[Kind, tuple[str, ...]] = {
    "http": ("url", "method", "headers", "body", "extract"),
    "python": _SCRIPT,
    "javascript": _SCRIPT,
    "model": _MODEL,
    "command": ("command", "workspace", "grader", "env"),
}
"""The settings particular to each kind. The first is required."""

# Provider id's prefix: wire format, usual address, variable that overrides it, the key's variable.
_VENDORS: dict[str, tuple[Provider, str, str, str]] = {
    "openai": ("openai", "https://api.openai.com/v1", "OPENAI_BASE_URL", "OPENAI_API_KEY"),
    "anthropic": ("anthropic", ANTHROPIC_URL, "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"),
}
_PROVIDER_ID = re.compile(r"(openai|anthropic):(?:(?:chat|messages|responses):)?(.+)")
_WHOLE_ARGUMENT = re.compile(r"(--?[\w-]+=)?\{\{[\w\s]+\}\}")


def _words(command: Any) -> Any:
    return shlex.split(command) if isinstance(command, str) else command


def _only_whole_arguments(words: list[str]) -> list[str]:
    for word in words:
        if placeholders(word) and not _WHOLE_ARGUMENT.fullmatch(word):
            raise ValueError(
                "a placeholder must be an argument by itself, so that no shell can run a test's"
                " text; inside a script, read standard input"
            )
    return words


Command = Annotated[list[str], BeforeValidator(_words), AfterValidator(_only_whole_arguments)]
JsonPath = Annotated[str, AfterValidator(check_path)]


class _Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid", hide_input_in_errors=True, coerce_numbers_to_str=True, allow_inf_nan=False
    )


class Extraction(_Settings):
    """Where things are in an HTTP reply: `json.choices[0].text`, or `text` for the whole body."""

    output: JsonPath = "json.output"
    tool_calls: JsonPath | None = "json.toolCalls"
    input_tokens: JsonPath | None = None
    output_tokens: JsonPath | None = None
    cost: JsonPath | None = None


class Target(_Settings):
    """How to reach an agent. A secret in it is a `${NAME}` reference to the environment."""

    kind: Kind
    description: str | None = None
    timeout: float = Field(120, gt=0, description="Seconds to wait for one answer.")
    retries: int = Field(3, ge=0, le=20, description="Further tries after a 429 or a 5xx.")
    concurrency: int = Field(4, ge=1, le=256, description="Trials in flight at once.")
    setup: dict[str, JsonValue] = Field(
        default_factory=dict, description="What it runs (model, prompt...), recorded with each run."
    )

    url: str | None = Field(None, description="The endpoint, or a model server's base URL.")
    method: str = Field("POST", pattern="^[A-Za-z]+$")
    headers: dict[str, str] = Field(default_factory=dict)
    body: dict[str, JsonValue] = Field(default_factory=dict, description="With placeholders.")
    extract: Extraction = Field(default_factory=Extraction)

    path: str | None = Field(None, description="The script, relative to targets.yaml.")
    function: str | None = None
    interpreter: str | None = Field(None, description="The python or node to run it with.")
    config: dict[str, JsonValue] = Field(
        default_factory=dict, description="A function's options['config']; a model's parameters."
    )
    env: dict[str, str] = Field(default_factory=dict, description="Added to the environment.")

    provider: str | None = Field(None, description="openai:MODEL or anthropic:MODEL.")
    api_key: str | None = Field(None, pattern=f"^{REFERENCE.pattern}$")
    system: str | None = Field(None, description="Replaces the recorded system prompt.")
    tools: list[Tool] = Field(default_factory=list)
    input_price: float | None = Field(None, ge=0, description="US dollars per million tokens.")
    output_price: float | None = Field(None, ge=0, description="US dollars per million tokens.")

    command: Command = Field(default_factory=list, description="Run without a shell.")
    workspace: str | None = Field(None, description="The folder that is copied for each trial.")
    grader: Command = Field(default_factory=list, description="Exits 0 to pass and 1 to fail.")

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        own = SETTINGS_OF[self.kind]
        if not getattr(self, own[0]):
            raise ValueError(f"a target of type {self.kind} needs a {own[0]}")
        others = {name for names in SETTINGS_OF.values() for name in names} - set(own)
        if stray := sorted(others & self.settings().keys()):
            raise ValueError(f"a target of type {self.kind} takes no {stray[0]}")
        if self.url and not REFERENCE.match(self.url):
            check_url(self.url)
        if self.provider and not _PROVIDER_ID.fullmatch(self.provider):
            raise ValueError(
                "provider must be openai:MODEL or anthropic:MODEL; for any other"
                " OpenAI-compatible server, give openai:MODEL and its url"
            )
        if placeholders([self.url, self.headers]) - {"input", "test_id"}:
            raise ValueError("a url or a header can hold only {{input}} and {{test_id}}")
        if self.body and not placeholders([self.url, self.body]):
            raise ValueError("the body must say where the test goes, with {{input}}")
        return self

    def settings(self) -> dict[str, Any]:
        """What differs from the defaults, as written in the file."""
        return self.model_dump(mode="json", exclude_defaults=True)

    @property
    def location(self) -> str:
        """Where the agent is, in a few words."""
        script = self.path and ":".join(filter(None, (self.path, self.function)))
        return self.provider or self.url or script or shlex.join(self.command)

    @property
    def model(self) -> str | None:
        """The model's name, where the target says."""
        named = _PROVIDER_ID.fullmatch(self.provider or "")
        declared = self.setup.get("model")
        return named[2] if named else None if declared is None else str(declared)

    @property
    def request_body(self) -> dict[str, JsonValue] | None:
        """The template of an HTTP request's body."""
        if self.body or self.method.upper() == "GET":
            return self.body or None
        return {name: f"{{{{{name}}}}}" for name in ("input", "messages", "fixtures")}

    def endpoint(self) -> Endpoint:
        """A model target's endpoint. The vendor's key goes to another `url` only if named."""
        named = _PROVIDER_ID.fullmatch(self.provider or "")
        assert named, "only a model target has an endpoint"
        wire, usual_url, url_variable, key_variable = _VENDORS[named[1]]
        overridden = os.environ.get(url_variable) and f"${{{url_variable}}}"
        return Endpoint(
            provider=wire,
            base_url=self.url or overridden or usual_url,
            model=named[2],
            api_key=self.api_key or (None if self.url else f"${{{key_variable}}}"),
            options=self.config,
            **self.model_dump(include={"timeout", "retries", "input_price", "output_price"}),
            concurrency=self.concurrency,
        )


def check_url(url: str) -> None:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("the url must start with http:// or https:// and name a host")
    if placeholders(parts.netloc):
        raise ValueError("a test cannot choose the url's host")
