"""Opening a verified SSH connection, directly, through jump hosts or through a ProxyCommand."""

import asyncio
import os
import socket
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from subprocess import PIPE
from typing import Any

import asyncssh
from asyncssh import SSHClientConnection as Connection
from asyncssh import SSHKey, SSHKeyPair

from dad.config import settings
from dad.config.remotes import Remote
from dad.errors import DadError
from dad.remote import options as ssh_options
from dad.remote.credentials import Ask, Client, Identities
from dad.remote.hostkeys import HostKeys, describe
from dad.remote.options import Options

MOST_HOPS = 8
LONGEST_PAUSE = 15
KEEPALIVE = {"keepalive_interval": 5, "keepalive_count_max": 3}
# AES-GCM first: in Python it takes one call a packet, where ChaCha20 takes four.
CIPHERS = "^aes128-gcm@openssh.com,aes256-gcm@openssh.com"


class LinkDown(DadError):
    """The network or the host is away. Trying again may help, as it will not with a refusal."""

    def __init__(self, message: str) -> None:
        super().__init__(message, "host_unreachable")


def patience() -> int:
    """Seconds that a host has to answer."""
    return settings.load().ssh_probe_timeout_secs


def pauses() -> Iterator[float]:
    """Seconds to wait before each new attempt."""
    return (min(0.5 * 2 ** min(attempt, 10), LONGEST_PAUSE) for attempt in count())


@dataclass
class Login:
    """Connects to one remote, as often as needed. A passphrase is asked for once."""

    remote: Remote
    ask: Ask | None = None
    forward_agent: bool = False
    unlocked: dict[str, Sequence[SSHKeyPair]] = field(default_factory=dict)

    @asynccontextmanager
    async def open(self) -> AsyncIterator[Connection]:
        async with AsyncExitStack() as stack:
            yield await self._reach(await ssh_options.for_remote(self.remote), stack, hop=0)

    async def _reach(self, options: Options, stack: AsyncExitStack, hop: int) -> Connection:
        if hop > MOST_HOPS:
            raise DadError(f"ProxyJump leads in a circle through {options['host']}")
        jump = None
        if options["proxyjump"]:
            jump = await self._reach(await ssh_options.for_jump(options["proxyjump"]), stack, hop + 1)
        keys = await asyncio.to_thread(HostKeys, options)
        while isinstance(result := await self._attempt(options, keys, jump, stack, hop), SSHKey):
            self._vouch(options, keys, result)
        stack.callback(result.abort)  # A polite close would wait on a link that may be dead.
        return result

    async def _attempt(
        self, options: Options, keys: HostKeys, jump: Connection | None, stack: AsyncExitStack, hop: int
    ) -> Connection | SSHKey:
        """A connection, or the key of a host that is not known yet."""
        identities = await asyncio.to_thread(Identities.load, options)
        seconds = max(patience(), int(options["connecttimeout"] or 0))
        deadline = asyncio.timeout(seconds)

        def ask(question: str, secret: bool) -> str:
            assert self.ask
            try:
                return self.ask(question, secret)
            finally:  # A person's time is not the host's, and a second factor may follow.
                deadline.reschedule(asyncio.get_running_loop().time() + seconds + 60)

        attended = self.ask and not options.on("batchmode")
        client = Client(options, identities.locked, self.unlocked, ask if attended else None)
        arguments = _arguments(options, keys) | identities.arguments(options)
        if hop or not self.forward_agent:
            arguments["agent_forwarding"] = False
        proxy = None
        if not jump and options["proxycommand"]:
            proxy, arguments["sock"] = await _start_proxy(options.tokens(options["proxycommand"]), stack)
        try:
            async with deadline:
                return await asyncssh.connect(tunnel=jump, client_factory=lambda: client, **arguments)
        except asyncssh.HostKeyNotVerifiable as failure:
            if not client.offered and keys.authorities and "revoked" not in failure.reason:
                keys.authorities = []  # As in OpenSSH, a certificate that proves nothing counts as its key.
                return await self._attempt(options, keys, jump, stack, hop)
            if not client.offered:
                raise DadError(
                    f"The host key of {keys.label} is refused: {failure.reason}", "host_key"
                ) from None
            if keys.trusted:
                raise keys.changed(client.offered) from None
            return client.offered
        except asyncssh.KeyExchangeFailed as failure:
            if keys.trusted and "host key" in failure.reason:  # It no longer has the kind of key on file.
                raise keys.changed(None) from None
            raise DadError(f"cannot agree on encryption with {options.address}: {failure.reason}") from None
        except asyncssh.PermissionDenied:
            locked = [path for path in identities.locked if path not in self.unlocked]
            advice = (
                f"{locked[0]} needs its passphrase; load it with ssh-add"
                if locked
                else "Check the user and key"
            )
            who = f"{options['user']}@{options['hostname']}"
            raise DadError(f"ssh authentication to {who} failed. {advice}", "denied") from None
        except TimeoutError:
            raise LinkDown(f"Could not reach {options.address}. No answer in {seconds} s") from None
        except (OSError, asyncssh.Error) as failure:
            reason = await _complaint(proxy) or explain(failure)
            raise LinkDown(f"Could not reach {options.address}. {reason}") from None
        except ValueError as failure:
            raise DadError(f"cannot use the ssh settings for {options['host']}: {failure}") from None

    def _vouch(self, options: Options, keys: HostKeys, key: SSHKey) -> None:
        policy = options["stricthostkeychecking"]
        if policy not in ("accept-new", "false"):
            question = f"{keys.label} is not a known host. Its key is {describe(key)}.\nTrust it? [y/N]"
            may_ask = policy != "true" and not options.on("batchmode")
            if not (self.ask and may_ask and self.ask(question, False).strip().lower() in ("y", "yes")):
                raise keys.untrusted(key)
        keys.remember(key)


def _arguments(options: Options, keys: HostKeys) -> dict[str, Any]:
    return {
        "host": options["hostname"],
        "port": options.port,
        "username": options["user"],
        "config": None,
        "family": {"inet": socket.AF_INET, "inet6": socket.AF_INET6}.get(options["addressfamily"], 0),
        "local_addr": (options["bindaddress"], 0) if options["bindaddress"] else None,
        "known_hosts": (keys.trusted, keys.authorities, keys.revoked),
        "server_host_key_algs": () if keys.authorities else "-*-cert*",
        "host_key_alias": options["hostkeyalias"] or None,
        "x509_trusted_certs": None,
        "encryption_algs": CIPHERS,
        "compression_algs": ["zlib@openssh.com", "none"] if options.on("compression") else ["none"],
        "preferred_auth": options["preferredauthentications"] or (),
        "password_auth": options.on("passwordauthentication", True),
        "kbdint_auth": options.on("kbdinteractiveauthentication", True),
        "gss_host": () if options.on("gssapiauthentication") else None,
        "env": dict(pair.partition("=")[::2] for pair in options.every("setenv")),
        "send_env": options.every("sendenv"),
        "login_timeout": 0,
        "encoding": None,
        **KEEPALIVE,
    }


async def _start_proxy(
    command: str, stack: AsyncExitStack
) -> tuple[asyncio.subprocess.Process, socket.socket]:
    """asyncssh would give a ProxyCommand no shell, and take its warnings for the host's words."""
    ours, theirs = socket.socketpair()
    stack.enter_context(ours)
    with theirs:
        proxy = await asyncio.create_subprocess_shell(
            command, stdin=theirs.fileno(), stdout=theirs.fileno(), stderr=PIPE
        )

    async def end() -> None:
        with suppress(ProcessLookupError):
            proxy.terminate()
        with suppress(TimeoutError):
            await asyncio.wait_for(proxy.wait(), 1)

    stack.push_async_callback(end)
    return proxy, ours


async def _complaint(proxy: asyncio.subprocess.Process | None) -> str:
    with suppress(TimeoutError):
        if proxy and proxy.stderr and (said := await asyncio.wait_for(proxy.stderr.read(4096), 1)).strip():
            return f"ProxyCommand: {os.fsdecode(said.strip().splitlines()[-1])}"
    return ""


def explain(failure: BaseException) -> str:
    if isinstance(failure, OSError) and failure.errno:
        return os.strerror(failure.errno) if failure.errno > 0 else str(failure.strerror)
    return str(failure)
