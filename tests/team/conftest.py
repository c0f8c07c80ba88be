import pytest

from tests.team.crew import Crew


@pytest.fixture
def crew(deck):
    return Crew(deck)
