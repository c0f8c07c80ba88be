"""known_hosts, read as OpenSSH reads it."""

import base64
import hmac
import os
from contextlib import suppress

from asyncssh import SSHKey, SSHKnownHosts

from dad.errors import DadError
from dad.remote.options import Options


class HostKeys:
    """What this machine has on file about one host."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.host = (options["hostkeyalias"] or options["hostname"]).lower()
        self.port = None if options["hostkeyalias"] or options.port == 22 else options.port
        self.label = f"[{self.host}]:{self.port}" if self.port else self.host
        self.files = options.files("userknownhostsfile")
        known = SSHKnownHosts()
        for path in self.files + options.files("globalknownhostsfile"):
            with suppress(OSError), open(path, encoding="utf-8-sig", errors="replace") as file:
                for line in file:
                    with suppress(ValueError):  # OpenSSH skips a malformed line.
                        known.load(line)
        self.trusted, self.authorities, self.revoked = map(
            list[SSHKey], known.match(self.host, "", self.port)[:3]
        )

    def remember(self, key: SSHKey) -> None:
        self.trusted.append(key)
        if not self.files:
            return
        line = f"{self._entry_name()} {key.get_algorithm()} {base64.b64encode(key.public_data).decode()}\n"
        try:
            os.makedirs(os.path.dirname(os.path.abspath(self.files[0])), 0o700, exist_ok=True)
            with open(self.files[0], "a+b") as file:
                file.seek(max(file.tell() - 1, 0))
                file.write((b"" if file.read(1) in b"\n" else b"\n") + line.encode())
        except OSError as failure:
            raise DadError(f"cannot add the host key to {self.files[0]}: {failure.strerror}") from None

    def _entry_name(self) -> str:
        if not self.options.on("hashknownhosts"):
            return self.label
        salt = os.urandom(20)
        digest = hmac.digest(salt, self.label.encode(), "sha1")
        return f"|1|{base64.b64encode(salt).decode()}|{base64.b64encode(digest).decode()}"

    def changed(self, offered: SSHKey | None) -> DadError:
        return DadError(
            f"The host key of {self.label} has CHANGED{f' to {describe(offered)}' if offered else ''}. "
            "Someone may be intercepting the connection, so dad refuses it. "
            f"If you know that the host was reinstalled, run: ssh-keygen -R '{self.label}'",
            "host_key",
        )

    def untrusted(self, offered: SSHKey) -> DadError:
        return DadError(
            f"ssh failed: host key not yet trusted for {self.label} ({describe(offered)}). "
            "Connect once from a terminal, with dad or ssh, to accept it",
            "host_key",
        )


def describe(key: SSHKey) -> str:
    return f"{key.get_algorithm()} {key.get_fingerprint()}"
