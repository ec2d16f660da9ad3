"""Where a model is, and what a call to it returns."""

import os
from dataclasses import dataclass, field
from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, field_validator

from workbench.core.config import Config
from workbench.core.errors import WorkbenchError
from workbench.core.llm.env import REFERENCE
from workbench.core.models import ToolCall

Provider = Literal["openai", "anthropic"]
ANTHROPIC_URL = "https://api.anthropic.com"


@dataclass
class Usage:
    """What some calls took. Tokens are None once any answer has left them out."""

    calls: int = 0
    retries: int = 0
    input_tokens: int | None = 0
    output_tokens: int | None = 0

    def add_call(self, input_tokens: int | None, output_tokens: int | None) -> None:
        self.calls += 1
        self.input_tokens = _sum(self.input_tokens, input_tokens)
        self.output_tokens = _sum(self.output_tokens, output_tokens)


def _sum(total: int | None, more: int | None) -> int | None:
    return None if total is None or more is None else total + more


class Endpoint(BaseModel):
    """One model on one server. There is no default server."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    provider: Provider = Field("openai", description="The wire format that the server speaks.")
    base_url: str = Field(description="As given to the vendor's SDK.")
    model: str = Field(min_length=1)
    api_key: str | None = Field(None, description="A ${NAME} reference, never the key itself.")
    concurrency: int = Field(4, ge=1, le=256, description="Calls in flight at once.")
    timeout: float = Field(120, gt=0, description="Seconds to wait for one answer.")
    retries: int = Field(3, ge=0, le=20, description="Further tries after a 429 or a 5xx.")
    max_tokens: int = Field(4096, ge=1, description="The most that one answer may take.")
    input_price: float | None = Field(None, ge=0, description="US dollars per million tokens.")
    output_price: float | None = Field(None, ge=0, description="US dollars per million tokens.")
    options: dict[str, Any] = Field(
        default_factory=dict,
        description="Further fields of each request, such as temperature. Null removes a field.",
    )

    @field_validator("base_url")
    @classmethod
    def _web_address(cls, url: str) -> str:
        url = url.strip().rstrip("/")
        if REFERENCE.match(url):
            return url
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("must start with http:// or https:// and name a host")
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise ValueError("must hold no password or query; give a key as api_key")
        return url

    @field_validator("api_key")
    @classmethod
    def _only_a_reference(cls, key: str | None) -> str | None:
        if key is not None and not REFERENCE.fullmatch(key):
            raise ValueError("must name an environment variable, as in ${OPENAI_API_KEY}")
        return key

    def cost(self, usage: Usage) -> float | None:
        """US dollars, or None without both prices and both counts."""
        if self.input_price is None or self.output_price is None:
            return None
        if usage.input_tokens is None or usage.output_tokens is None:
            return None
        spent = usage.input_tokens * self.input_price + usage.output_tokens * self.output_price
        return spent / 1e6


class _AnySettings(BaseModel, extra="allow"):
    pass


class AnalyzerSettings(BaseModel):
    """The `analyzer` section, as evalkeep has it. With a provider, `discover` analyses first."""

    provider: Literal["manual", "anthropic", "stub"] = "manual"
    model: str = Field("claude-opus-5", min_length=1)
    max_tokens: int = Field(16_000, ge=1)

    def endpoint(self) -> Endpoint | None:
        if self.provider != "anthropic":
            return None
        address = os.environ.get("ANTHROPIC_BASE_URL") and "${ANTHROPIC_BASE_URL}"
        return Endpoint(
            provider="anthropic",
            base_url=address or ANTHROPIC_URL,
            api_key="${ANTHROPIC_API_KEY}",
            model=self.model,
            max_tokens=self.max_tokens,
        )


def configured_endpoint(config: Config) -> Endpoint | None:
    """The project's model, from the `model` section of its settings or else from `analyzer`."""
    if config.read("model", _AnySettings).model_extra:
        return config.read("model", Endpoint)
    return config.read("analyzer", AnalyzerSettings).endpoint()


class Tool(BaseModel):
    """A tool that a model may call."""

    name: str
    description: str = ""
    parameters: dict[str, Any] = Field(
        default_factory=lambda: {"type": "object", "properties": {}}, description="A JSON schema."
    )


@dataclass
class Reply:
    """A model's turn."""

    text: str
    tool_calls: list[ToolCall] = field(default_factory=list)
    cut_off: bool = False
    input_tokens: int | None = None
    output_tokens: int | None = None


class ModelError(WorkbenchError):
    """A call gave no usable answer."""


class EndpointError(ModelError):
    """The fault lies with the endpoint or its settings, so other calls will fail too."""
