"""Everything that a page can do, by name. Buttons, forms and keys all go through `perform`."""

from dad.web.actions import agents, new_agent, schedules, settings, teams, view, worktrees  # noqa: F401
from dad.web.actions.table import ACTIONS, perform

__all__ = ["ACTIONS", "perform"]
