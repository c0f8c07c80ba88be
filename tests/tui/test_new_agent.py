from tests.harness import TEAM


def test_the_picker(deck, tui):
    for path in ("alpha/deep", "Beta", "quartz", ".hidden"):
        (deck.project / path).mkdir(parents=True)
    terminal = tui()

    def chooses(directory, *keys):
        terminal.press("Ctrl+n", *keys)
        terminal.until(lambda: f"{directory} " in terminal.see("New Agent").partition("Directory")[2])
        terminal.press("Esc")
        terminal.see("No agents", " COMMAND ", without=["New Agent"])

    chooses("/project", "Space")
    chooses("/Beta", "j", "l", "Space")
    chooses("/quartz", "k", "Up", "Right", "Enter")
    chooses("/alpha/deep", "Enter", "Enter", "Enter")
    chooses("/project", "Down", "l", "h", "l", "Left", "l", "Backspace", "Space")
    chooses("/quartz", "/", "QUAx", "Backspace", "Enter", "Enter", "Space")
    chooses("/quartz", "/", "t", "Down", "Enter", "l", "Space")
    chooses("/alpha/deep", "/", f"{deck.project}/alpha/deep", "Enter")
    chooses("/.hidden", f"\x1b[200~'{deck.project}/.hidden'\n\x1b[201~", "Enter")

    terminal.press("Ctrl+n", "/", "/no/such", "Enter")
    terminal.see("Cannot open /no/such")
    terminal.press("Esc")
    terminal.see_no("  /no/such  ")
    terminal.press("/", "bet")
    terminal.see("../", "Beta/", without=["alpha/"])
    terminal.press("Esc")
    terminal.see("alpha/", without=[".hidden"])
    terminal.press("Ctrl+c")
    terminal.see("Quit dad?")
    terminal.press("Up", "Enter", "q")
    terminal.see("No agents", without=["Choose a directory", "Quit dad?"])


def test_the_form_starts_an_agent_and_then_a_team(deck, tui):
    (deck.project / ".dot-agent-deck.toml").write_text(TEAM)
    terminal = tui(env={"FROM_THIS_TERMINAL": "yes"})
    terminal.press("Ctrl+n", "Space", "Tab", "Tab", "Shift+Tab", "api", "Enter", "dad-scripted", "Enter")
    terminal.see("▸ 1 api", "○ Idle", " TYPING ")
    terminal.press("@@bash echo $FROM_THIS_TERMINAL-$TEXTUAL_COLOR_SYSTEM-end >env@@", "Enter")
    deck.until(lambda: (file := deck.project / "env").exists() and file.read_text() == "yes--end\n")

    terminal.press("Ctrl+n")
    terminal.see("recent")
    terminal.press("1")
    terminal.see("No mode", "team", "Command    ", " dad-scripted")
    terminal.press("Ctrl+c")
    terminal.see("Quit dad?")
    terminal.press("Up", "Enter", "l", "h", "Left", "Right", "Right", "Enter", "crew", "Enter")
    terminal.see("crew ×", "▸ 1 orchestrator", "3 reviewer", " TYPING ")
    deck.wait("orchestrator", "coder")
    terminal.press(
        "@@delegate coder Fix the parser %%until go%% %%report **Fixed** in `parse.py`%%@@", "Enter"
    )
    terminal.see("» Fix the parser")
    (deck.project / "go").touch()
    deck.prompt_with("orchestrator", "coder")
    terminal.press("Ctrl+d", "t")
    terminal.see("orchestrator → coder", "✓ done", "Report from coder", "Fixed in parse.py")
    terminal.press("Tab")
    terminal.see("Task for coder")


def test_a_refusal_keeps_the_form(deck, tui):
    (gone := deck.project / "gone").mkdir()
    terminal = tui()
    terminal.press("Ctrl+n", "l", "Space", "Enter", "kept", "Enter")
    terminal.see("No mode", "kept")
    gone.rmdir()
    terminal.press("Enter")
    terminal.see("directory", "kept", without=["Starting"])
    gone.mkdir()
    terminal.press("Enter")
    terminal.see("▸ 1 kept", " TYPING ")
