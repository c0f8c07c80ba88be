"""What can be installed in each agent's own settings."""

from dad.agents import claude, codex, devin, gemini, opencode, pi
from dad.agents.shared_hooks import Plugin, Settings

INSTALLS: dict[str, Settings | Plugin] = {
    each.kind: each
    for each in (
        claude.SETTINGS,
        codex.SETTINGS,
        opencode.PLUGIN,
        pi.EXTENSION,
        gemini.SETTINGS,
        devin.SETTINGS,
    )
}
