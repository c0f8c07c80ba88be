"""What dad needs from a task tracker, and the HTTP that all of them share."""

import asyncio
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import httpx

from dad.config.team import Tracker as Settings
from dad.core.team.run import Receipt
from dad.errors import DadError

ATTEMPTS = 4
LONGEST_WAIT = 90
FIRST_WAIT = 1.0
LARGEST_FILE = 25 << 20
LINK = re.compile(r"""https?://[^\s<>"')\]]+""")


class Refused(DadError):
    """The tracker certainly did not act."""

    def __init__(self, message: str) -> None:
        super().__init__(message, "refused")


@dataclass(frozen=True)
class Comment:
    author: str
    text: str
    url: str


@dataclass(frozen=True)
class Issue:
    key: str
    url: str
    title: str
    text: str
    comments: Sequence[Comment] = ()
    files: Sequence[tuple[str, str]] = ()  # Name and address.
    children: Sequence[str] = ()  # The keys of those that are still open.


class Tracker(ABC):
    label: ClassVar[str]
    takes_pictures: ClassVar[bool] = True
    key_pattern: ClassVar[str] = r"(?:https?://.*/)?([A-Za-z]\w*-\d+)(?:[/?#].*)?"

    def __init__(self, settings: Settings, headers: Mapping[str, str]) -> None:
        self.settings, self.headers = settings, headers

    @abstractmethod
    async def verify(self) -> str:
        """The project's name, if the credentials reach it."""

    @abstractmethod
    async def read(self, key: str) -> Issue: ...

    @abstractmethod
    async def comments(self, key: str) -> list[Comment]: ...

    @abstractmethod
    async def create(self, title: str, text: str) -> Receipt: ...

    @abstractmethod
    async def find_created(self, mark: str, since: float) -> Receipt | None:
        """The task whose text holds this mark."""

    @abstractmethod
    async def reply(self, key: str, markdown: str) -> Receipt: ...

    @abstractmethod
    def complaint(self, reply: httpx.Response) -> str:
        """What an error's body says."""

    @abstractmethod
    def hosts(self, url: str) -> bool:
        """Whether a file is the tracker's own. No other address is fetched, or shown the token."""

    async def upload(self, key: str, name: str, data: bytes) -> Receipt:
        raise Refused(f"{self.label}'s API takes no files")

    async def find_upload(self, key: str, name: str) -> Receipt | None:
        return None

    async def find_reply(self, key: str, mark: str) -> Receipt | None:
        return next((Receipt(key, each.url) for each in await self.comments(key) if mark in each.text), None)

    def key(self, given: str) -> str:
        """The key in what a person typed, which may be an address."""
        if not (found := re.fullmatch(self.key_pattern, given.strip())):
            raise DadError(
                f'{given!r} is not a task in {self.label}; to describe one, use -d "..."', "invalid"
            )
        return found[1].upper()

    def linked_files(self, *texts: str) -> list[tuple[str, str]]:
        urls = dict.fromkeys(url for text in texts for url in LINK.findall(text))
        return [(url.partition("?")[0].rpartition("/")[2], url) for url in urls if self.hosts(url)]

    def limited_for(self, reply: httpx.Response) -> float | None:
        """The seconds to wait, if this reply is a rate limit; 0 if it does not say."""
        return seconds(reply, "retry-after") if reply.status_code == 429 else None

    def client(self) -> httpx.AsyncClient:
        return httpx.AsyncClient(headers=dict(self.headers), timeout=60)

    async def request(self, method: str, url: str, *, writes: bool = False, **options: Any) -> httpx.Response:
        """A write is sent again only after a rate limit, which is proof that it was not carried out."""
        async with self.client() as client:
            for attempt in range(1, ATTEMPTS + 1):
                wait = FIRST_WAIT * 2 ** (attempt - 1)
                try:
                    reply = await client.request(method, url, follow_redirects=not writes, **options)
                except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
                    failure: DadError = Refused(f"cannot reach {self.label}: {error or 'timed out'}")
                except httpx.HTTPError as error:
                    failure = DadError(f"{self.label} did not answer: {error or 'timed out'}", "unanswered")
                else:
                    if (limit := self.limited_for(reply)) is not None:
                        wait = limit or wait
                        failure = Refused(f"{self.label}'s rate limit is reached; try again in {wait:.0f} s")
                    elif reply.is_server_error:
                        failure = DadError(f"{self.label} failed with HTTP {reply.status_code}", "unanswered")
                    elif reply.is_success:
                        if method != "PUT" and "json" not in reply.headers.get("content-type", ""):
                            raise DadError(
                                f"{reply.url.host} did not answer as {self.label} does; check the url"
                            )
                        return reply
                    else:
                        raise Refused(f"{self.label} refused (HTTP {reply.status_code}): {self._said(reply)}")
                if (
                    attempt == ATTEMPTS
                    or wait > LONGEST_WAIT
                    or (writes and not isinstance(failure, Refused))
                ):
                    break
                await asyncio.sleep(wait)
        raise failure

    def _said(self, reply: httpx.Response) -> str:
        try:
            return " ".join(self.complaint(reply).split())[:300] or reply.reason_phrase
        except (ValueError, KeyError, TypeError):  # A proxy's page, or no body.
            return reply.reason_phrase

    async def download(self, url: str) -> bytes:
        data = bytearray()
        try:
            # httpx drops the credentials when a redirect leaves the host.
            async with self.client() as client, client.stream("GET", url, follow_redirects=True) as reply:
                if not reply.is_success:
                    raise Refused(f"HTTP {reply.status_code}")
                async for chunk in reply.aiter_bytes():
                    data += chunk
                    if len(data) > LARGEST_FILE:
                        raise Refused(f"it is over the limit of {LARGEST_FILE >> 20} MiB")
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise Refused(str(error) or "timed out") from None
        return bytes(data)


def seconds(reply: httpx.Response, header: str) -> float:
    value = reply.headers.get(header, "")
    return float(value) if value.isdecimal() else 0


def until(moment: float) -> float:
    return max(moment - time.time(), 0)
