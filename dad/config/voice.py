"""The `[voice]` table of `config.toml`."""

from dataclasses import dataclass
from ipaddress import ip_address
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from dad.config.toml import Section

Job = Literal["speech", "commands"]
# The endpoint and the model of each service, unless the settings name others.
USUAL = {
    ("speech", "local"): ("", "openai/whisper-base"),
    ("speech", "openai"): ("https://api.openai.com/v1/audio/transcriptions", "whisper-1"),
    ("commands", "local"): ("", ""),
    ("commands", "openai"): ("https://api.openai.com/v1/chat/completions", "gpt-5-mini"),
    ("commands", "anthropic"): ("https://api.anthropic.com/v1/messages", "claude-haiku-4-5"),
}


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def _private(url: str) -> str:
    parts = urlsplit(url)
    if url and not (
        parts.hostname and (parts.scheme == "https" or (parts.scheme == "http" and is_loopback(url)))
    ):
        raise ValueError("a voice endpoint must be https, or http to this machine")
    if "@" in parts.netloc:
        raise ValueError("a voice endpoint must hold no user or password; its key goes in the keyring")
    return url


Endpoint = Annotated[str, AfterValidator(_private)]


@dataclass(frozen=True)
class Service:
    job: Job
    api: str
    endpoint: str  # Empty when dad does the job itself.
    model: str

    @property
    def host(self) -> str:
        return urlsplit(self.endpoint).netloc

    @property
    def remote(self) -> bool:
        return bool(self.endpoint) and not is_loopback(self.endpoint)


class Voice(Section):
    speech: Literal["local", "openai"] = Field(
        default="local", description="What turns speech into text: Whisper here, or an OpenAI-compatible API."
    )
    speech_endpoint: Endpoint = Field(default="", description="Its URL. Empty is OpenAI's.")
    speech_model: str = Field(
        default="", description="Its model: a name, or a folder. Empty is the usual one."
    )
    commands: Literal["local", "openai", "anthropic"] = Field(
        default="local", description="The API that is asked about phrasing that dad does not know, if any."
    )
    commands_endpoint: Endpoint = Field(default="", description="Its URL. Empty is that maker's own.")
    commands_model: str = Field(default="", description="Its model. Empty is the usual one.")
    max_tokens: int = Field(
        default=4096, ge=64, le=32_768, description="The longest answer that it may give."
    )
    names: Literal["shared", "withheld"] = Field(
        default="shared", description="Whether it is sent the names that can be chosen."
    )

    def service(self, job: Job) -> Service:
        api, endpoint, model = (getattr(self, job + part) for part in ("", "_endpoint", "_model"))
        usual_endpoint, usual_model = USUAL[job, api]
        return Service(job, api, usual_endpoint and (endpoint or usual_endpoint), model or usual_model)
