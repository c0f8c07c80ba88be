"""Confining an agent, or a project's command, to one checkout."""
