"""What OpenSSH would do for a host. asyncssh reads only part of ssh_config, so `ssh -G` is asked instead."""

import asyncio
import getpass
import hashlib
import os
import pwd
import re
import shutil
import socket
from collections import defaultdict
from dataclasses import dataclass
from subprocess import DEVNULL, PIPE

import asyncssh

from dad.config.remotes import Remote
from dad.errors import DadError

DEFAULT_IDENTITIES = [f"~/.ssh/id_{kind}" for kind in ("rsa", "ecdsa", "ed25519")]


@dataclass(frozen=True)
class Options:
    """Resolved settings under their lower-case ssh_config names."""

    values: dict[str, list[str]]

    def every(self, name: str) -> list[str]:
        return [value for value in self.values.get(name, []) if value != "none"]

    def __getitem__(self, name: str) -> str:
        return next(iter(self.every(name)), "")

    def on(self, name: str, default: bool = False) -> bool:
        return self[name] not in ("no", "false") if self[name] else default

    @property
    def port(self) -> int:
        return int(self["port"])

    @property
    def address(self) -> str:
        return f"{self['hostname']}:{self.port}"

    def tokens(self, text: str) -> str:
        """Fill in ssh_config's % tokens, which `ssh -G` leaves in some values."""
        local = socket.gethostname()
        whole = f"{local}{self['hostname']}{self.port}{self['user']}"
        known = {
            "%": "%",
            "C": hashlib.sha1(whole.encode()).hexdigest(),
            "d": os.path.expanduser("~"),
            "h": self["hostname"],
            "i": str(os.getuid()),
            "k": self["hostkeyalias"] or self["host"],
            "L": local.partition(".")[0],
            "l": local,
            "n": self["host"],
            "p": self["port"],
            "r": self["user"],
            "u": getpass.getuser(),
        }
        return re.sub("%(.)", lambda token: known.get(token[1], token[0]), text)

    def path(self, text: str) -> str:
        return os.path.expanduser(os.path.expandvars(self.tokens(text)))

    def files(self, name: str) -> list[str]:
        """A list of files that `ssh -G` prints on one line, without quotes."""
        return [self.path(text) for text in re.split(r" (?=[/~%$])", self[name]) if text]


async def for_remote(remote: Remote) -> Options:
    user, _, host = remote.host.rpartition("@")
    return await resolve(host, remote.user or user, remote.port, remote.jump_host, remote.key)


async def for_jump(hops: str) -> Options:
    """The last host of a ProxyJump, reached through those before it."""
    earlier, _, last = hops.rpartition(",")
    parts = re.fullmatch(r"(?:ssh://)?(?:(.+)@)?(?:\[(.+)\]|([^:]+))(?::(\d+))?", last.strip())
    if not parts:
        raise DadError(f"ProxyJump {hops} is not [user@]host[:port]")
    return await resolve(parts[2] or parts[3], parts[1], int(parts[4] or 0), earlier)


async def resolve(
    host: str,
    user: str | None = None,
    port: int | None = None,
    jump: str | None = None,
    key: str | None = None,
) -> Options:
    if shutil.which("ssh"):
        values = await _ask_openssh(host, {"-l": user, "-p": port, "-J": jump})
    else:
        values = await asyncio.to_thread(_ask_asyncssh, host, user, port, jump)
    if key:
        values["identityfile"].insert(0, key.replace("%", "%%"))
    return Options(values)


async def _ask_openssh(host: str, flags: dict[str, object]) -> dict[str, list[str]]:
    # OpenSSH ignores $HOME. Where that names another directory with a .ssh, dad uses that one alone.
    account, own = os.path.join(pwd.getpwuid(os.getuid()).pw_dir, ".ssh"), os.path.expanduser("~/.ssh")
    moved = os.path.realpath(own) != os.path.realpath(account) and os.path.isdir(own)
    if moved:
        flags["-F"] = f"{own}/config" if os.path.exists(f"{own}/config") else os.devnull
    given = [str(word) for flag, value in flags.items() if value for word in (flag, value)]
    ssh = await asyncio.create_subprocess_exec(
        "ssh", "-G", "-T", *given, "--", host, stdin=DEVNULL, stdout=PIPE, stderr=PIPE
    )
    printed, complaint = map(os.fsdecode, await ssh.communicate())
    if ssh.returncode:
        raise DadError(f"ssh rejects its configuration: {complaint.strip().partition(chr(10))[0].strip()}")
    values: dict[str, list[str]] = defaultdict(list)
    for line in printed.splitlines():
        name, _, value = line.partition(" ")
        values[name].append(value.replace(account, own) if moved and name == "userknownhostsfile" else value)
    values["host"] = [host]
    return values


def _ask_asyncssh(host: str, user: str | None, port: int | None, jump: str | None) -> dict[str, list[str]]:
    try:
        found = asyncssh.SSHClientConnectionOptions(
            config=list(filter(os.path.exists, [os.path.expanduser("~/.ssh/config")])),
            host=host,
            username=user or (),
            port=port or (),
            client_keys=None,
        )
    except (ValueError, OSError) as failure:
        raise DadError(f"cannot read ~/.ssh/config without OpenSSH installed: {failure}") from None

    def listed(name: str, *default: str) -> list[str]:
        value = found.config.get(name, list(default))
        return value if isinstance(value, list) else [str(value or "none")]

    return {
        "host": [host],
        "hostname": [found.host],
        "port": [str(found.port)],
        "user": [found.username],
        "proxyjump": [jump] if jump else listed("ProxyJump"),
        "proxycommand": listed("ProxyCommand"),
        "hostkeyalias": listed("HostKeyAlias"),
        "identityfile": listed("IdentityFile", *DEFAULT_IDENTITIES),
        "userknownhostsfile": [" ".join(listed("UserKnownHostsFile", "~/.ssh/known_hosts"))],
    }
