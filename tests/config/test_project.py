import pytest

from dad.config import project
from dad.errors import DadError
from dad.local.project import init, validate


def block(header="orchestrations", **keys):
    def spell(value):
        return str(value).lower() if isinstance(value, bool) else f"'{value}'"

    return f"[[{header}]]\n" + "".join(f"{key} = {spell(value)}\n" for key, value in keys.items())


def role(name, **keys):
    return block("orchestrations.roles", name=name, **keys)


LEAD = role("lead", command="claude", start=True)
CODER = role("coder", command="claude", description="Codes", clear=False)
TEAM = block(name="team") + LEAD + CODER  # Eleven lines.


@pytest.fixture
def write(home):
    def write(text):
        (home / project.FILE_NAME).write_text(text)
        return str(home)

    return write


def test_init_writes_a_valid_file_once(home):
    init(str(home))
    assert validate(str(home)) == []
    assert [each.name for each in project.load(str(home)).pick().roles] == ["orchestrator", "worker"]
    with pytest.raises(DadError, match="already exists"):
        init(str(home))


def test_extends_keeps_the_parents_order_and_what_is_left_out(write):
    child = block(name="c", extends="b", default=True) + role("new", command="pi") + role("coder", clear=True)
    parent = block(name="b", extends="team") + role("coder", command="codex")
    loaded = project.load(write(child + parent + TEAM))
    assert [(each.name, each.command, each.description, each.clear) for each in loaded.pick().roles] == [
        ("lead", "claude", "", True),
        ("coder", "codex", "Codes", True),
        ("new", "pi", "", True),
    ]
    assert not loaded.pick("b").roles[1].clear
    with pytest.raises(DadError, match="no orchestration 'x'; it has: c, b, team"):
        loaded.pick("x")


def test_without_marks_the_name_is_the_directorys_and_the_lead_is_the_orchestrator(write, home):
    team = project.load(
        write(block(name="empty") + block() + CODER + role("orchestrator", command="x"))
    ).pick()
    assert (team.name, team.lead.name) == (home.name, "orchestrator")


@pytest.mark.parametrize("name", ["../x", "a/b", "a\\b", " ", "coder", "a\tb", "x" * 300])
def test_a_team_with_an_unusable_role_name_does_not_open(write, name):
    with pytest.raises(DadError, match="role name"):
        project.load(write(TEAM + role(name, command="claude"))).pick()


@pytest.mark.parametrize(
    ("text", "error"),
    [
        (TEAM + block(name="b", extends="tem"), ":14: 'b' extends 'tem', .* did you mean 'team'"),
        (TEAM + block(name="b", extends=""), ":14: 'b' extends ''"),
        (TEAM + TEAM + block(name="b", extends="team"), ":25: .* several orchestrations"),
        (block(name="a", extends="b") + block(name="b", extends="a"), ":6: .* cycle: a -> b -> a"),
        (TEAM + role("x"), ":12: role 'x' has no command"),
        (TEAM + block("orchestrations.roles", command="x"), ":12: name is missing"),
        (TEAM + "start = 'yes'", ":12: start must be true or false"),
        ("[orchestrations]\nname = 'x'", ":1: orchestrations must be a list"),
    ],
)
def test_what_stops_the_file_loading(write, text, error):
    with pytest.raises(DadError, match=error):
        project.load(write(text))


@pytest.mark.parametrize(
    ("text", "severity", "line", "message"),
    [
        (block() + LEAD, "error", 1, "at least 2 roles"),
        (TEAM + "start = true", "error", 1, "exactly one role with start = true"),
        (TEAM + CODER, "error", 12, "duplicate role name 'coder'"),
        (TEAM + role("x", command=" ", description="x"), "error", 12, "role 'x' has an empty command"),
        (block(default=True), "error", 2, "defines no roles"),
        ((block(default=True) + LEAD + CODER) * 2, "error", 13, "more than one orchestration declares"),
        (TEAM * 2, "warning", 13, "duplicate orchestration name"),
        (TEAM + block(name="b", extends="team"), "warning", 1, "2 orchestrations are defined and none"),
        (TEAM + role("x", command="claude"), "warning", 13, "worker role 'x' has no description"),
        (TEAM + "agent = 'cluade'", "warning", 12, "unknown agent 'cluade'; did you mean 'claude'?"),
        (TEAM + role("x", command="make go"), "warning", 14, "cannot tell which agent 'make go' launches"),
        (TEAM + "promt_template = 'x'", "warning", 12, "did you mean 'prompt_template'?"),
        (TEAM + "worker_response_timeout_minutes = 5", "warning", 12, "move it above the first [table]"),
        ("worker_response_timeout_minutes = 99999\n" + TEAM, "warning", 1, "120 is used"),
        (TEAM + block("modes", name="dev") * 2, "warning", 12, "workspace modes were removed"),
    ],
)
def test_findings(write, text, severity, line, message):
    found = [(each.severity, each.line) for each in validate(write(text)) if message in each.message]
    assert found == [(severity, line)]
