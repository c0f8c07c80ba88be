from contextlib import closing

import pytest

from tests.voice.speaker import HUB, Microphone
from tests.web.dashboard import Dashboard


@pytest.fixture(scope="module")
def microphone(tmp_path_factory):
    return Microphone(tmp_path_factory.mktemp("sound") / "microphone.wav")


@pytest.fixture(scope="module")
def browser(microphone):
    with microphone.browser() as browser:
        yield browser


@pytest.fixture
def web(deck, browser):
    deck.env |= HUB | {"PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring"}
    with closing(Dashboard(deck, browser)) as dashboard:
        yield dashboard
