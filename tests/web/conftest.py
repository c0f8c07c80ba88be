import pytest

from tests.web.dashboard import Dashboard, chromium


@pytest.fixture(scope="module")
def browser():
    """Playwright keeps an event loop running, which other modules' tests must not find."""
    with chromium() as browser:
        yield browser


@pytest.fixture
def web(deck, browser):
    dashboard = Dashboard(deck, browser)
    yield dashboard
    dashboard.close()
