import pytest

from tests.harness import need
from tests.terminal import Terminal


def pytest_generate_tests(metafunc):
    """Every test of the terminal runs on tmux 3.6 too: by default if it asks for `each_tmux`, else as a slow one."""
    if "tmux" in metafunc.fixturenames:
        marks = () if "each_tmux" in metafunc.fixturenames else pytest.mark.slow
        metafunc.parametrize("tmux", ["tmux", pytest.param("tmux-3.6", marks=marks)], indirect=True)


@pytest.fixture
def each_tmux():
    pass


@pytest.fixture
def tmux(request, deck):
    (deck.bin / "tmux").symlink_to(need(request.param))


@pytest.fixture
def tui(deck, tmux):
    """Opens `dad` in a new terminal, and waits until the sidebar has heard from the daemon."""
    opened = []

    def open(env=None, **options):
        opened.append(Terminal(deck.env | (env or {}), deck.project, **options))
        opened[-1].see(" COMMAND ", without=["starting…"])
        return opened[-1]

    yield open
    for terminal in opened:
        terminal.close()
    crash = deck.state / "sidebar.log"
    assert not crash.exists(), crash.read_text()


@pytest.fixture
def panes(deck, tmux):
    """Starts cheap agents by name. Each prints `pane-NAME` and then echoes its input."""

    def start(*names):
        deck.start()
        for name in names:
            deck.call("agent.new", dir=str(deck.project), name=name, command=f"echo pane-{name}; exec cat")

    return start
