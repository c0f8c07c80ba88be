"""remotes.toml, and the commands that only edit it."""

from pathlib import Path

import pytest

from dad.config import remotes
from dad.errors import DadError

SAVED = """\
# My machines
[[remotes]]
name = "vm"  # in the cupboard
type = "ssh"
host = "deck@198.51.100.10"
port = 2222
version = "0.44.0"
added_at = "2026-09-29T10:00:00.000000000+00:00"
install = "local-bin"

[[remotes]]
name = "mac"
host = "mac.example"
added_at = 2026-09-29T10:00:00Z"""


def save(text):
    (path := Path(remotes.path())).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


@pytest.mark.parametrize("text", [SAVED, "\ufeff" + SAVED.replace("\n", "\r\n")], ids=["plain", "windows"])
def test_an_edit_changes_only_what_was_asked(text):
    path = save(text)
    remotes.update("vm", name="cupboard")
    remotes.add(remotes.draft(name="new", host="me@::1"))
    assert path.read_bytes().decode().startswith(text.replace('"vm"', '"cupboard"'))
    remotes.remove("mac")
    assert [each.target for each in remotes.load().values()] == ["deck@198.51.100.10:2222", "me@::1"]


@pytest.mark.parametrize("start", ["", "remotes = []\n", 'remotes = [{name = "a", host = "a"}]\n'])
def test_from_none_to_one_and_back(start):
    save(start)
    remotes.add(remotes.draft(name="vm", host="vm"))
    assert "vm" in remotes.load()
    for name in remotes.load():
        remotes.remove(name)
    assert remotes.load() == {}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["add", "a:b", "127.0.0.1"], "Invalid remote name"),
        (["add", "new", "--", "-oProxyCommand=x"], "Invalid remote address"),
        (["add", "new", "host;date"], "Invalid remote address"),
        (["add", "new", "host:22"], "--port"),
        (["add", "new", "127.0.0.1", "--type", "kubernetes"], "not yet implemented"),
        (["add", "vm", "127.0.0.1"], "A remote named 'vm' already exists"),
        (["rename", "vm", "mac"], "A remote named 'mac' already exists"),
        (["rename", "vm", "*"], "Invalid remote name"),
        (["remove", "nope"], "No remote named 'nope'"),
        (["upgrade", "mak"], "did you mean 'mac'?"),
    ],
)
def test_refusals_come_before_any_connection(deck, arguments, message):
    (path := deck.config / "remotes.toml").write_text(SAVED)
    failed = deck.run("remote", *arguments, check=False)
    assert failed.returncode == 1 and message in failed.stderr and failed.stderr.count("\n") == 1
    assert path.read_text() == SAVED


def test_the_list(deck):
    assert "No remotes" in deck.run("remote", "list").stdout
    (deck.config / "remotes.toml").write_text(SAVED)
    rows = [line.split()[:4] for line in deck.run("remote", "list").stdout.splitlines()]
    assert rows[1:] == [
        ["vm", "ssh", "deck@198.51.100.10:2222", "0.44.0"],
        ["mac", "ssh", "mac.example", "unmanaged"],
    ]


@pytest.mark.parametrize(
    ("old", "new", "line"), [("port = 2222", 'port = "x"', 6), ('"mac"', '"vm"', 12), ('"ssh"', '"ssh', 4)]
)
def test_a_broken_file_names_its_line_and_is_left_alone(old, new, line):
    path = save(SAVED.replace(old, new))
    with pytest.raises(DadError, match=rf"Failed to parse remotes file at .*remotes.toml:{line}: "):
        remotes.load()
    with pytest.raises(DadError):
        remotes.remove("vm")
    assert path.read_text() == SAVED.replace(old, new)


def test_a_misspelt_key_is_pointed_out():
    save(SAVED.replace("port =", "prot ="))
    [warning] = remotes.warnings()
    assert warning.endswith(":6: unknown key 'prot' is ignored; did you mean 'port'?")
