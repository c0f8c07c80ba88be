"""Real OpenSSH servers on loopback, each with its own keys and home, behind a wire that a test can cut."""

import asyncio
import getpass
import os
import shlex
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

import asyncssh
import psutil

from tests.harness import PATIENCE, Deck, need, until

INDEX_VARIABLES = ("PIP_", "UV_", "SSL_CERT_", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
PROBE_SECONDS = "DOT_AGENT_DECK_SSH_PROBE_TIMEOUT_SECS"
CONFIG = """
ListenAddress 127.0.0.1:{port}
HostKey {root}/host_key
AuthorizedKeysFile {root}/authorized_keys
PidFile none
StrictModes no
UsePAM no
PasswordAuthentication no
KbdInteractiveAuthentication no
PermitUserRC no
PrintMotd no
PrintLastLog no
SetEnv HOME={home} ZDOTDIR={home} XDG_CONFIG_HOME={home}/.config
ForceCommand /bin/sh {root}/session
"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def make_key(path, passphrase=""):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", passphrase, "-a", "1", "-f", path], check=True)
    return Path(f"{path}.pub").read_text()


class Wire:
    """A TCP relay that can add delay, hang like a sleeping laptop, or drop its connections."""

    def __init__(self, to):
        self.to, self.delay, self.down, self.connections = to, 0, False, 0
        self._loop, self._open = asyncio.new_event_loop(), set()
        self._asking, self._answering = asyncio.Event(), asyncio.Event()
        self._server = self._loop.run_until_complete(asyncio.start_server(self._relay, "127.0.0.1", 0))
        self.port = self._server.sockets[0].getsockname()[1]
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.mend()

    def _do(self, action):
        async def act():
            action()

        asyncio.run_coroutine_threadsafe(act(), self._loop).result()

    def cut(self):
        self.down = True
        self._do(lambda: [writer.transport.abort() for writer in self._open])

    def hang(self, answers_only=False):
        self._do(self._answering.clear)
        if not answers_only:
            self._do(self._asking.clear)

    def mend(self):
        self.down = False
        self._do(self._asking.set)
        self._do(self._answering.set)

    def close(self):
        self.mend()
        self.cut()
        self._do(self._server.close)

        async def finish():
            await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()}, return_exceptions=True)

        asyncio.run_coroutine_threadsafe(finish(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _relay(self, reader, writer):
        with suppress(OSError):
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self.to)
            self._open |= {writer, far_writer}
            if not self.down:
                self.connections += 1
                await asyncio.gather(
                    self._pump(reader, far_writer, self._asking),
                    self._pump(far_reader, writer, self._answering),
                )
            self._open -= {writer, far_writer}
            far_writer.close()
        writer.close()

    async def _pump(self, reader, writer, flowing):
        with suppress(OSError):
            while data := await reader.read(1 << 16):
                await flowing.wait()
                if self.delay:
                    self._loop.call_later(self.delay, writer.write, data)
                else:
                    writer.write(data)
        self._loop.call_later(self.delay, writer.close)


class Sshd(Deck):
    """A host, with a deck of its own. A session gets that deck's scratch home and environment."""

    def __init__(self, root, authorized, settings=""):
        super().__init__(root)
        self.port, self.user = free_port(), getpass.getuser()
        (self.bin / "python3").symlink_to(os.path.realpath(sys.executable))
        self.env |= {
            name: value for name, value in os.environ.items() if name.upper().startswith(INDEX_VARIABLES)
        }
        self.configure()
        (self.root / "authorized_keys").write_text(authorized)
        (self.root / "config").write_text(settings + CONFIG.format_map(vars(self)))
        self.public_key = make_key(self.root / "host_key")
        self._start()
        self.wire = Wire(self.port)

    def configure(self, banner="", **env):
        self.env |= env
        exports = "".join(
            f"export {name}={shlex.quote(value)}\n" for name, value in self.env.items() if name != "TERM"
        )
        session = f'{exports}cd "$HOME"\n{banner}\nexec "$SHELL" -c "$SSH_ORIGINAL_COMMAND"\n'
        (self.root / "session").write_text(session)

    def _start(self):
        if os.getuid() == 0:
            os.makedirs("/run/sshd", exist_ok=True)  # As its service would; sshd run by root needs it.
        log = self.root / "log"
        log.write_text("")
        self.process = subprocess.Popen([need("sshd"), "-D", "-f", self.root / "config", "-E", log], env={})
        until(lambda: "Server listening" in log.read_text(), log.read_text)

    def restart(self, settings=""):
        self._stop()
        with (self.root / "config").open("a") as config:
            config.write(settings)
        self._start()

    def change_key(self):
        for old in self.root.glob("host_key*"):
            old.unlink()
        self.public_key = make_key(self.root / "host_key")
        self.restart()

    @property
    def fingerprint(self):
        return asyncssh.import_public_key(self.public_key).get_fingerprint()

    @property
    def known_line(self):
        return f"[127.0.0.1]:{self.port},[127.0.0.1]:{self.wire.port} {self.public_key}"

    @property
    def current(self):
        return self.home / ".local/share/dad/current"

    def share_build(self):
        """Stand the tests' own environment where an install would be, for tests that are not about installing."""
        self.current.parent.mkdir(parents=True)
        self.current.symlink_to(sys.prefix)

    def _stop(self):
        for victim in psutil.Process(self.process.pid).children(recursive=True):
            with suppress(psutil.Error):
                victim.kill()
        self.process.kill()
        self.process.wait()

    def close(self):
        self.wire.close()
        self._stop()
        super().close()


class Laptop(Deck):
    """A deck whose scratch home has a ~/.ssh, and the hosts that it knows."""

    def __init__(self, root):
        super().__init__(root)
        self.ssh, self.hosts = self.home / ".ssh", {}
        self.env[PROBE_SECONDS] = str(PATIENCE)
        self.ssh.mkdir(parents=True)
        self.public_key = make_key(self.ssh / "id_ed25519")
        self.known_hosts = self.ssh / "known_hosts"

    def host(self, name, config="", settings="", known=True):
        """Start a host, and give it a block in ~/.ssh/config."""
        host = self.hosts[name] = Sshd(self.root / name, self.public_key, settings)
        self.configure(f"Host {name}\n{config}\nHostName 127.0.0.1\nPort {host.wire.port}")
        if known:
            with self.known_hosts.open("a") as file:
                file.write(host.known_line)
        return host

    def remote(self, name, config="", settings=""):
        """A host that has this build, and is registered."""
        host = self.host(name, config, settings)
        host.share_build()
        with (self.config / "remotes.toml").open("a") as file:
            file.write(f'[[remotes]]\nname = "{name}"\nhost = "{name}"\n')
        return host

    def state_of(self, name):
        return next((host["state"] for host in self.table("hosts") if host["id"] == name), None)

    def table(self, name):
        return self.call("subscribe", tables=[name]).get(name, [])

    def configure(self, lines):
        """Put lines at the top of ~/.ssh/config, where they win."""
        config = self.ssh / "config"
        config.write_text(f"{lines}\n{config.read_text() if config.exists() else ''}")

    def close(self):
        with ExitStack() as each:
            for host in self.hosts.values():
                each.callback(host.close)
            super().close()
