from tests.terminal import Terminal
from tests.units.decks import commits
from tests.units.repos import commit


def test_a_unit_is_read_checked_and_landed_from_the_deck(deck, app):
    app.configure('[checks]\ntest = "echo it wants a fix; test -f fix"')
    app.finished("search", commits("notes", "[bold]not markup[/]"))
    commit(app.tree("search"), {"a-long-file": "".join(f"row {number}\n" for number in range(200))})
    terminal = Terminal(deck.env, deck.project)
    terminal.see("agent/dispatch-search", "2 commits +201 -0")
    terminal.press("d")
    terminal.see("Changes: search", "> Finished search", "+row 0", without=["not markup"])
    terminal.press("n")
    terminal.see("+[bold]not markup[/]")
    terminal.press("c")
    terminal.see("failed with exit code 1", "│ it wants a fix")

    commit(app.tree("search"), {"fix": ""})
    terminal.press("l")
    terminal.see("Check, then merge into main")
    terminal.press("Enter")
    terminal.see("landed search on main")
    assert (app.dir / "notes").exists()
    terminal.close()
