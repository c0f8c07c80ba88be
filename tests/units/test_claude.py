from tests import real_agents
from tests.real_agents import model  # noqa: F401


def test_the_real_claude_code_reports_from_a_new_worktree_with_no_prompt(deck, app, model):  # noqa: F811
    real_agents.install(deck, model, "claude")
    (deck.config / "config.toml").write_text('default_command = "claude"')
    app.dispatch("a", "%%bash dad work-done --task 'Looked around'%%")
    app.wait("a", state="done")
    assert app.attention() == {"a is ready for review": "Looked around"}
    deck.run("close", "a")
    app.wait("a", on_disk=False)
