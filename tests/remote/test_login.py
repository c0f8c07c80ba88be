"""If `ssh HOST` works, so does dad."""

import asyncio
import shutil
import subprocess

import asyncssh
import pytest

from dad.config.remotes import Remote
from dad.errors import DadError
from dad.remote import shell
from dad.remote.login import LinkDown, Login
from tests.sshd import PROBE_SECONDS, make_key


def run(script="echo $HOME", host="box", ask=None, **fields):
    async def visit():
        async with Login(Remote(name="box", host=host, **fields), ask).open() as connection:
            return (await shell.run(connection, script)).output.strip()

    return asyncio.run(visit())


def openssh(laptop, *arguments):
    settings = ["-F", laptop.ssh / "config", "-i", laptop.ssh / "id_ed25519", "-oBatchMode=yes"]
    return subprocess.run(
        ["ssh", *settings, f"-oUserKnownHostsFile={laptop.known_hosts}", *arguments]
    ).returncode


class Person:
    def __init__(self, *answers):
        self.answers, self.questions = list(answers), []

    def __call__(self, question, secret):
        self.questions.append(question)
        return self.answers.pop(0)


def test_configuration_that_asyncssh_rejects_does_no_harm(laptop):
    box = laptop.host(
        "box", "IdentityFile ~/.ssh/gone\nIdentityFile %d/.ssh/junk\nIdentityFile ~/.ssh/id_ed25519"
    )
    (laptop.ssh / "junk").write_text("not a key")
    laptop.configure("IgnoreUnknown UseKeychain\nUseKeychain yes\nRequestTTY force\nRemoteCommand false")
    laptop.known_hosts.write_bytes(b"malformed\n@odd a b\n|1|bad x\n\xff\xfe\n" + box.known_line.encode())
    assert run() == str(box.home)


def test_an_unknown_key_is_shown_and_stored_as_openssh_would(laptop):
    box = laptop.host("box", "HashKnownHosts yes", known=False)
    laptop.known_hosts.write_text("# no final newline")
    with pytest.raises(DadError, match="not yet trusted"):
        run()
    with pytest.raises(DadError, match="not yet trusted"):
        run(ask=Person(""))
    assert laptop.known_hosts.read_text() == "# no final newline"

    person = Person("yes")
    assert run(ask=person) == str(box.home)
    assert box.fingerprint in person.questions[0]
    assert "127.0.0.1" not in laptop.known_hosts.read_text()
    assert run() == str(box.home)
    assert openssh(laptop, "box", "true") == 0


@pytest.mark.parametrize("policy", ["ask", "accept-new", "no"])
def test_a_changed_key_is_refused_without_a_question(laptop, policy):
    box = laptop.host("box", f"StrictHostKeyChecking {policy}")
    box.change_key()
    with pytest.raises(DadError, match="CHANGED") as refusal:
        run(ask=Person())
    assert box.fingerprint in str(refusal.value)
    assert not isinstance(refusal.value, LinkDown)


def test_a_key_of_another_kind_counts_as_changed(laptop, tmp_path):
    box = laptop.host("box", known=False)
    subprocess.run(["ssh-keygen", "-q", "-t", "ecdsa", "-N", "", "-f", tmp_path / "old"], check=True)
    laptop.known_hosts.write_text(f"[127.0.0.1]:{box.wire.port} {(tmp_path / 'old.pub').read_text()}")
    with pytest.raises(DadError, match="CHANGED"):
        run(ask=Person())


def test_a_revoked_key_is_refused(laptop):
    box = laptop.host("box")
    laptop.known_hosts.write_text(f"{box.known_line}@revoked * {box.public_key}")
    with pytest.raises(DadError, match="revoked"):
        run(ask=Person())


def test_the_users_policy_for_new_hosts_is_followed(laptop):
    box = laptop.host("box", "StrictHostKeyChecking yes\nHostKeyAlias stable", known=False)
    with pytest.raises(DadError, match="not yet trusted"):
        run(ask=Person())
    laptop.configure("StrictHostKeyChecking accept-new")
    assert run() == str(box.home)
    assert laptop.known_hosts.read_text().startswith("stable ssh-ed25519 ")


def test_no_known_hosts_file_does_not_turn_checking_off(laptop):
    laptop.host("box", "UserKnownHostsFile none")
    with pytest.raises(DadError, match="not yet trusted"):
        run()


def test_two_jump_hosts_each_with_its_own_settings(laptop):
    first, second = laptop.host("first"), laptop.host("second", "IdentityFile ~/.ssh/second")
    (second.root / "authorized_keys").write_text(make_key(laptop.ssh / "second"))
    box = laptop.host("box", f"ProxyJump first,{second.user}@second:{second.wire.port}")
    assert run() == str(box.home)
    assert (first.wire.connections, second.wire.connections) == (1, 1)

    first.change_key()
    with pytest.raises(DadError, match=f"{first.wire.port} has CHANGED"):
        run()


def test_a_proxy_command_gets_a_shell_and_may_chatter(laptop, tmp_path):
    relay = f"ssh -F {laptop.ssh}/config -i {laptop.ssh}/id_ed25519 -oUserKnownHostsFile={laptop.known_hosts}"
    gate = laptop.host("gate")
    box = laptop.host("box", f"ProxyCommand echo warning >&2 && {relay} -W $(echo %h):%p gate")
    assert run() == str(box.home)
    assert gate.wire.connections == 1

    laptop.configure("ProxyCommand echo the VPN is down >&2")
    with pytest.raises(LinkDown, match="the VPN is down"):
        run()


def test_a_passphrase_is_asked_for_only_when_needed(laptop):
    box = laptop.host("box", "IdentityFile ~/.ssh/locked\nIdentityFile ~/.ssh/id_ed25519")
    locked = make_key(laptop.ssh / "locked", "sesame")
    assert run(ask=Person()) == str(box.home)

    (box.root / "authorized_keys").write_text(locked)
    with pytest.raises(DadError, match=r"locked needs its passphrase"):
        run()
    assert run(ask=Person("wrong", "sesame")) == str(box.home)


@pytest.mark.parametrize("config", ["", "IdentitiesOnly yes\nIdentityFile ~/.ssh/id_ed25519.pub"])
def test_the_agent_holds_the_only_copy_of_the_key(laptop, tmp_path_factory, monkeypatch, config):
    box, socket = laptop.host("box", config), tmp_path_factory.mktemp("a") / "s"
    with subprocess.Popen(["ssh-agent", "-D", "-a", socket], stdout=subprocess.PIPE) as agent:
        try:
            agent.stdout.readline()
            monkeypatch.setenv("SSH_AUTH_SOCK", str(socket))
            subprocess.run(["ssh-add", "-q", laptop.ssh / "id_ed25519"], check=True)
            (laptop.ssh / "id_ed25519").unlink()
            assert run() == str(box.home)
            laptop.configure("IdentityAgent none")
            with pytest.raises(DadError, match="authentication to"):
                run()
        finally:
            agent.terminate()


def test_a_key_and_port_given_to_dad(laptop, tmp_path):
    box = laptop.host("box")
    (box.root / "authorized_keys").write_text(make_key(tmp_path / "100% my key"))
    assert run(host=f"{box.user}@127.0.0.1", port=box.port, key=str(tmp_path / "100% my key")) == str(
        box.home
    )


def test_without_openssh_installed(laptop, monkeypatch):
    gate, box = laptop.host("gate"), laptop.host("box", "ProxyJump gate")
    with monkeypatch.context() as bare:
        bare.setenv("PATH", "")
        assert run() == str(box.home)
    assert gate.wire.connections == 1


@pytest.mark.parametrize("login_shell", ["sh", "bash", "zsh", "fish", "tcsh"])
def test_banners_and_other_shells(laptop, login_shell):
    if not shutil.which(login_shell):
        pytest.skip(f"{login_shell} is not installed")
    banner = r"printf 'Welcome\n\377{\033[31m'; echo oops >&2"
    laptop.host("box").configure(banner, SHELL=shutil.which(login_shell))
    assert (
        run("for word in 'it'\\''s' '100%s!!' 'a\\\\b'\ndo printf '%s ' \"$word\"; done")
        == r"it's 100%s!! a\\b"
    )


def test_a_host_that_is_down_or_silent(laptop, monkeypatch):
    box = laptop.host("box")
    box.wire.cut()
    with pytest.raises(LinkDown, match=r"Could not reach 127\.0\.0\.1"):
        run()
    box.wire.mend()
    box.wire.hang()
    monkeypatch.setenv(PROBE_SECONDS, "1")
    with pytest.raises(LinkDown, match="No answer in 1 s"):
        run()


def test_a_broken_ssh_config_is_named(laptop):
    laptop.configure("Port many")
    with pytest.raises(DadError, match="config line 1"):
        run()


def test_certificates_on_both_sides(laptop, tmp_path):
    authority = make_key(tmp_path / "authority")
    box = laptop.host("box", "SetEnv GREETING=hello", settings="AcceptEnv GREETING", known=False)
    sign = ["ssh-keygen", "-q", "-s", tmp_path / "authority", "-I", "test", "-n"]
    subprocess.run([*sign, "127.0.0.1", "-h", box.root / "host_key.pub"], check=True)
    subprocess.run([*sign, box.user, laptop.ssh / "id_ed25519.pub"], check=True)
    box.restart(f"HostCertificate {box.root}/host_key-cert.pub")
    (box.root / "authorized_keys").write_text(f"cert-authority {authority}")
    laptop.known_hosts.write_text(f"@cert-authority * {authority}")
    assert run("echo $GREETING") == "hello"

    laptop.known_hosts.write_text(box.known_line)
    assert run("echo $GREETING") == "hello", "a certified host is also known by its plain key"
    laptop.known_hosts.write_text(f"@cert-authority * {make_key(tmp_path / 'stranger')}")
    assert run("echo $GREETING", ask=Person("y")) == "hello"


@pytest.mark.parametrize("method", ["password", "keyboard-interactive"])
def test_a_password(laptop, method):
    """sshd would check a real account's password, so asyncssh plays the server."""

    class Server(asyncssh.SSHServer):
        def password_auth_supported(self):
            return True

        def validate_password(self, username, password):
            return password == "sesame"

    async def visit(person):
        keys = [laptop.ssh / "id_ed25519"]
        async with (
            asyncssh.listen("127.0.0.1", 0, server_factory=Server, server_host_keys=keys) as server,
            Login(Remote(name="box", host="127.0.0.1", port=server.get_port()), person).open(),
        ):
            return len(person.questions)

    laptop.configure(f"StrictHostKeyChecking accept-new\nPreferredAuthentications {method}")
    assert asyncio.run(visit(Person("wrong", "sesame"))) == 2
    with pytest.raises(DadError, match="authentication to"):
        asyncio.run(visit(Person("a", "b", "c")))
