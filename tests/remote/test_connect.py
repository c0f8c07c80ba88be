"""`dad connect`, in a real terminal."""

import shutil
import signal
import socket
import socketserver
import threading

import psutil
import pytest

from tests.harness import DAD, until
from tests.remote.screen import Screen
from tests.sshd import free_port, make_key

FULL_SCREEN = r"printf '\033[?1049h\033[?1003h\033[?25l'; echo ready; read _"


def stand_in(host, script, hello=f'exec {DAD} "$@"'):
    """Have the host run a script where its TUI would be."""
    host.current.unlink()
    (program := host.current / "bin/dad").parent.mkdir(parents=True)
    program.write_text(f'#!/bin/sh\ncase $3 in tui) {script};; hello) {hello};; *) exec {DAD} "$@";; esac\n')
    program.chmod(0o755)


def test_type_resize_lose_the_link_come_back_and_detach(laptop):
    gate, box = laptop.host("gate"), laptop.remote("box", "ProxyJump gate")
    box.configure("echo Welcome to box")
    box.new("api")
    pane, pid = box.agent("api")["tmux_pane"], box.agent("api")["pid"]
    screen = Screen(laptop, DAD, "connect")

    def converse(words):
        screen.see("❯", "COMMAND")
        screen.press("Enter")
        screen.press(f"@@say {words}@@", "Enter")
        box.prompt_with("api", words)

    converse("naïve ✓")
    screen.resize(150, 50)
    until(lambda: int(box.tmux("display", "-p", "-t", pane, "#{pane_height}")) > 40)

    gate.wire.cut()
    screen.see("connection to 'box' lost — reconnecting… (attempt 3")
    assert screen.format("#{alternate_on}") == "0"
    screen.press("typed blind", "Enter")
    gate.wire.mend()
    converse("back")

    screen.press("Ctrl+d")
    screen.see("COMMAND")
    screen.press("Ctrl+c")
    screen.see("Detach")
    screen.press("Enter")
    screen.ends(0)
    assert box.prompts("api") == ["@@say naïve ✓@@", "@@say back@@"] and box.agent("api")["pid"] == pid
    assert laptop.json("remote", "list")[0]["last_connected"]


@pytest.mark.parametrize(
    ("script", "status"), [("seq 30000; exit 7", 7), (f"({FULL_SCREEN}) </dev/null; kill -9 $$", 255)]
)
def test_the_exit_status_is_the_remotes(laptop, script, status):
    box = laptop.remote("box")
    stand_in(box, script)
    screen = Screen(laptop, DAD, "connect", "box")
    screen.ends(status)
    assert box.wire.connections == 1
    assert status != 7 or "30000\n[exit" in screen.text


def test_giving_up(laptop):
    stand_in(box := laptop.remote("box"), FULL_SCREEN)
    screen = Screen(laptop, DAD, "connect", "box")
    screen.see("ready")
    box.wire.cut()
    screen.see("reconnecting")
    screen.press("Ctrl+c")
    screen.ends(255)


def test_a_signal_restores_the_terminal(laptop):
    stand_in(laptop.remote("box"), FULL_SCREEN)
    screen = Screen(laptop, DAD, "connect", "box")
    screen.see("ready")
    [_, connect] = psutil.Process(int(screen.format("#{pane_pid}"))).children(recursive=True)
    connect.send_signal(signal.SIGTERM)
    screen.ends(255)


@pytest.mark.slow
def test_a_silent_link_is_noticed_as_after_sleep(laptop):
    stand_in(box := laptop.remote("box"), FULL_SCREEN)
    screen = Screen(laptop, DAD, "connect", "box")
    screen.see("ready")
    box.wire.hang()
    screen.see("reconnecting")
    box.wire.mend()
    until(lambda: screen.format("#{alternate_on}") == "1")
    screen.press("Enter")
    screen.see("[exit 0]")


def test_questions_are_asked_once_and_a_changed_key_ends_it(laptop):
    laptop.remote("other")
    stand_in(box := laptop.remote("box", "IdentityFile ~/.ssh/locked"), FULL_SCREEN)
    (box.root / "authorized_keys").write_text(make_key(laptop.ssh / "locked", "sesame"))
    laptop.known_hosts.unlink()
    screen = Screen(laptop, DAD, "connect")
    for question, answer in [("2) box", "2"), (box.fingerprint, "y"), ("Passphrase", "sesame")]:
        screen.see(question)
        screen.press(answer, "Enter")
    screen.see("ready")
    box.wire.cut()
    screen.see("reconnecting")
    assert "sesame" not in screen.text
    box.wire.mend()
    screen.see("ready")
    box.change_key()
    screen.see("has CHANGED")
    screen.ends(255)


def test_an_older_host_is_offered_an_upgrade(laptop):
    hello = """echo '{"version": "0.0.9", "protocol": 0, "tmux": "", "tmux_socket": ""}'"""
    stand_in(laptop.remote("box"), "exit 0", hello)
    screen = Screen(laptop, DAD, "connect")
    screen.see("runs 0.0.9; you have")
    screen.press("Enter")
    screen.ends(0)


def test_what_stops_it_before_the_terminal_is_handed_over(laptop):
    assert "dad remote add" in laptop.run("connect", check=False).stderr
    box = laptop.remote("box")

    def failure():
        failed = laptop.run("connect", "box", check=False)
        assert failed.returncode == 255
        return failed.stderr

    assert "needs a terminal" in failure()
    stand_in(box, ":", hello="echo something else")
    assert "did not answer the handshake" in failure()
    shutil.rmtree(box.current)
    assert "was not found" in failure()


@pytest.fixture
def service():
    """A port that shouts back."""

    class Shout(socketserver.StreamRequestHandler):
        def handle(self):
            self.wfile.write(self.rfile.read().upper())

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Shout) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server.server_address[1]
        server.shutdown()


def exchange(port, socks_to=None):
    with socket.create_connection(("127.0.0.1", port), timeout=60) as link, link.makefile("rb") as replies:
        if socks_to:
            link.sendall(b"\x05\x01\x00")
            assert replies.read(2) == b"\x05\x00"
            link.sendall(b"\x05\x01\x00\x03\x09127.0.0.1" + socks_to.to_bytes(2))
            if code := replies.read(10)[1]:
                return code
        link.sendall(b"hello")
        link.shutdown(socket.SHUT_WR)
        return replies.read()


def doctor(laptop):
    done = laptop.run("remote", "doctor", "box", check=False)
    return done.returncode, {
        line.split()[1]: line.split()[0] for line in done.stdout.splitlines()[2:-2] if line[0] != " "
    }


def with_own_sshd(box):
    """`sshd -T` on the host should describe the test's server."""
    (box.bin / "sshd").write_text(f'#!/bin/sh\nexec {box.process.args[0]} -f {box.root}/config "$@"\n')
    (box.bin / "sshd").chmod(0o755)


def test_every_kind_of_forward(laptop, service):
    socks, reverse, local, dynamic, closed = (free_port() for _ in range(5))
    rules = f"""
        RemoteForward {socks}
        RemoteForward {reverse} 127.0.0.1:{service}
        LocalForward {local} 127.0.0.1:{service}
        DynamicForward {dynamic}
        PermitRemoteOpen 127.0.0.1:{service} 127.0.0.1:{closed}
        ExitOnForwardFailure yes"""
    stand_in(box := laptop.remote("box", rules), FULL_SCREEN)
    with_own_sshd(box)
    assert doctor(laptop)[1]["ForwardBound"] == "FAIL"
    screen = Screen(laptop, DAD, "connect")
    screen.see("ready")
    assert (
        exchange(socks, service)
        == exchange(reverse)
        == exchange(local)
        == exchange(dynamic, service)
        == b"HELLO"
    )
    assert (exchange(socks, closed), exchange(socks, box.port)) == (5, 2)

    status, found = doctor(laptop)
    assert status == 0 and len(found) == 10
    assert {check for check, verdict in found.items() if verdict != "PASS"} == {
        "DynamicForward",
        "ClientAliveInterval",
    }

    second = Screen(laptop, DAD, "connect")
    second.see("SSH forwarding failed for remote 'box'")
    second.ends(255)


def test_the_doctor_skips_tunnels_when_there_is_none(laptop):
    box = laptop.remote("box")
    status, found = doctor(laptop)
    assert (status, list(found.values())) == (0, ["PASS"] * 3 + ["SKIP"] * 6 + ["PASS"])
    box.current.unlink()
    status, found = doctor(laptop)
    assert (status, list(found.values())[:3]) == (1, ["PASS", "FAIL", "UNKNOWN"])
    box.wire.cut()
    assert list(doctor(laptop)[1].values())[:3] == ["FAIL", "UNKNOWN", "UNKNOWN"]


def test_the_doctor_finds_what_is_wrong_with_a_tunnel(laptop):
    box = laptop.remote(
        "box", f"RemoteForward {free_port()}\nForwardAgent yes", settings="AllowTcpForwarding no"
    )
    with_own_sshd(box)
    status, found = doctor(laptop)
    faults = {check for check, verdict in found.items() if verdict == "FAIL"}
    assert (status, found["ForwardAgent"]) == (1, "WARN")
    assert faults == {"ExitOnForwardFailure", "AllowTcpForwarding", "ForwardBound"}
    assert laptop.json("ls", "--on", "box") == [], "the fleet needs no forwarding"


def test_ctrl_c_at_a_passphrase(laptop):
    box = laptop.remote("box", "IdentityFile ~/.ssh/locked")
    (box.root / "authorized_keys").write_text(make_key(laptop.ssh / "locked", "sesame"))
    screen = Screen(laptop, DAD, "connect")
    screen.see("Passphrase")
    screen.press("Ctrl+c")
    screen.ends(255)
    assert "Traceback" not in screen.text
