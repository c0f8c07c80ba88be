from tests.real_agents import model  # noqa: F401
