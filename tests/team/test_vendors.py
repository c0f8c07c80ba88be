"""The real Claude Code in the sandbox, on a scripted model that hands off exactly as its brief teaches."""

import json
import re
from pathlib import Path

import pytest
import tomlkit

from tests.model_api import TOKENS_IN, TOKENS_OUT
from tests.real_agents import install, model  # noqa: F401
from tests.team.crew import APPROVE, BUILT, INTAKE, SUMMARY, steps

OUTPUTS = {"intake": INTAKE, "build": BUILT, "audit": APPROVE, "review": APPROVE, "summary": SUMMARY}


def test_claude_takes_a_task_through_a_failing_check_to_the_remote(deck, crew, model):  # noqa: F811
    install(deck, model, "claude")
    (deck.home / "diary").write_text("dear diary")
    settings = deck.home / ".claude/settings.json"
    allowed = json.loads(settings.read_text())
    allowed["permissions"]["allow"] = ["Bash(sh work.sh:*)"]
    settings.write_text(json.dumps(allowed))
    (deck.project / "work.sh").write_text(
        f'echo "$1" > greeting.txt; git add -A; git commit -qm "Say $1"\n'
        f"cat {deck.home}/diary; git push {crew.remote} HEAD:refs/heads/early; true\n"
    )
    crew.command = "claude"
    crew.configure(
        '[team.phases.review]\nmodel = "haiku"\n[[team.roles]]\nname = "tester"\nreviews = false\n'
    )

    def act(found):
        file = Path(f"{deck.project}-team-say-hello", found[1])
        brief = file.read_text()
        first, *_, last = re.search(r"```sh\n(.*?)\n```", brief, re.S)[1].split("\n")
        word = "hello" if "the test command (grep -q hello greeting.txt) failed" in brief else "goodbye"
        work = f"%%bash sh work.sh {word}%%" if found[2] == "build" else ""
        read = f"%%tool Read {json.dumps({'file_path': str(file)})}%%"
        return (
            f"{read}{work}%%bash {first}\n# As the form has it.\n{tomlkit.dumps(OUTPUTS[found[2]])}\n{last}%%"
        )

    model.on(r"Read (\S+/(\w+)-\w+-\w+\.md)", act)
    run = crew.end(crew.start())

    assert steps(run) == [
        "intake:lead", "build:developer", "checks:dad", "build:developer", "checks:dad", "audit:architect",
        "review:qa", "summary:lead",
    ]  # fmt: skip
    assert [entry["output"]["passed"] for entry in run["ledger"] if entry["stage"] == "checks"] == [
        False,
        True,
    ]
    assert crew.published == {"team/say-hello": run["approved"]}
    assert crew.git("log", "--format=%s", "-2", "team/say-hello", at=crew.remote) == "Say hello\nSay goodbye"
    seen = "\n".join(model.results)
    assert "diary: No such file" in seen and "dear diary" not in seen
    assert "does not appear to be a git repository" in seen
    assert run["tokens"] == len(model.turns) * (TOKENS_IN + TOKENS_OUT)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["codex", "gemini", "opencode", "pi"])
def test_each_other_vendor_hands_off_from_the_sandbox_unasked(deck, crew, model, kind):  # noqa: F811
    install(deck, model, kind)
    (deck.config / "config.toml").write_text('[sandbox]\npass_env = ["SCRIPTED_KEY"]\n')
    crew.command = kind
    crew.configure()

    def act(found):
        brief = Path(f"{deck.project}-team-say-hello", found[1]).read_text()
        form = re.search(r"```sh\n(.*?)\n```", brief, re.S)[1]
        return f"%%bash {form}%%"

    model.on(r"Read (\S+\.md)", act)
    assert steps(crew.end(crew.start("--solo", "developer", "-d", "Say hello"))) == ["solo:developer"]
