"""Tab in real shells."""

import shlex
import subprocess
import sys

import pytest

from tests.harness import DAD, need, until


def offered(deck, line):
    words = {"COMP_WORDS": f"dad {line}", "COMP_CWORD": str(line.count(" ") + 1)}
    lines = deck.run(env=words | {"_DAD_COMPLETE": "bash_complete"}).stdout.split()
    return sorted(each.removeprefix("plain,") for each in lines)


def test_without_a_daemon_it_offers_what_it_can_and_starts_none(deck):
    assert offered(deck, "sen") == ["send"]
    assert offered(deck, "send ") == []
    assert offered(deck, "send --w") == ["--wait"]
    assert offered(deck, "docs scr") == ["scripting"]
    assert "bell.on_idle" in offered(deck, "config set bell.")
    assert not deck.state.exists()


def test_it_offers_only_names_that_work_unquoted(deck):
    deck.up()
    odd = deck.new("a $(touch x)", ready=False)
    roles = ["coder", "orchestrator", "reviewer"]
    assert offered(deck, "read ") == [odd, *roles, *(f"team/{role}" for role in roles)]
    assert offered(deck, "tasks ") == ["team"]
    assert offered(deck, "close te")[:2] == ["team", "team/coder"]
    assert offered(deck, "wait coder r") == offered(deck, "events --agent r") == ["reviewer"]


SHELLS = {
    "bash": (["--norc"], 'eval "$(dad completion bash)"'),
    "zsh": (["-f"], 'autoload compinit; compinit -u; eval "$(dad completion zsh)"'),
    "fish": (["--no-config"], "dad completion fish | source"),
}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_an_agents_name(deck, shell):
    flags, load = SHELLS[shell]
    deck.new("parser-rewrite", ready=False)
    id = deck.new("shell", shlex.join([need(shell), *flags]), ready=False)
    until(lambda: deck.screen(id).strip())
    deck.keys(id, f"{load}; printf '%sed\\n' load", "Enter")
    deck.until(lambda: "loaded" in deck.screen(id))
    deck.keys(id, "dad read pa", "Tab")
    deck.until(lambda: "dad read parser-rewrite" in deck.screen(id))


def test_frequent_commands_import_neither_completion_nor_a_heavy_library(deck):
    deck.new("api")
    for arguments in (["daemon", "status"], ["send", "api", "hello"], ["ls"], ["events"], ["ack", "d-1"]):
        command = [sys.executable, "-X", "importtime", DAD, *arguments]
        ran = subprocess.run(command, env=deck.env, capture_output=True, text=True, check=True)
        imported = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
        assert "click" in imported
        assert not imported & {"click.shell_completion", "pydantic", "asyncio", "textual", "mcp"}, arguments
