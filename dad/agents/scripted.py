"""The demo's scripted agent, which speaks Claude Code's hooks and draws its input box."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from dad.agents.adapter import Instrumentation, Kit
from dad.agents.claude import CLAUDE, flags, write_plugin
from dad.core.records import Agent


def instrument(kit: Kit, agent: Agent, env: Mapping[str, str]) -> Instrumentation:
    plugin = write_plugin(Path(kit.dir, "scripted-plugin"), kit.hook)
    return Instrumentation({"DAD_SCRIPTED_PLUGIN": plugin}, flags(plugin, kit))


SCRIPTED = replace(CLAUDE, kind="scripted", label="Scripted", program="dad-scripted", instrument=instrument)
