"""Shell completion. Only a Tab press imports this, and it starts no daemon."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import click
from click.shell_completion import CompletionItem, get_completion_class

from dad import paths, wire
from dad.errors import DadError

PATIENCE_SECONDS = 1
Names = Iterable[tuple[str, str]]  # Each with a hint, which zsh and fish show.


def _tables(*names: str) -> Any:
    request = wire.encode("subscribe", {"tables": names})
    return wire.send(paths.attach_socket(), request, timeout=PATIENCE_SECONDS)


def _is_one_word(name: str) -> bool:
    """Bash puts a completion on the line unquoted."""
    return bool(re.fullmatch(r"\w[\w./+@-]*", name))


def _names(records: list[dict[str, Any]], hint: str) -> Names:
    """A name that is shared, or that the shell would act on, gives way to the id."""
    here = [each for each in records if not each.get("host")]
    uses = Counter(each["name"] for each in here)
    for each in here:
        usable = uses[each["name"]] == 1 and _is_one_word(each["name"])
        yield (each["name"], each[hint]) if usable else (each["id"], each["name"])


def _agents() -> Names:
    tables = _tables("agents", "runs")
    runs = {run["id"]: run["name"] for run in tables["runs"]}
    roles = {
        f"{runs[each['run']]}/{each['role']}": each["status"]
        for each in tables["agents"]
        if each["role"] and each["run"] in runs
    }
    return [*_names(tables["agents"], "status"), *roles.items()]


def _runs() -> Names:
    return _names(_tables("runs")["runs"], "dir")


def _team_runs() -> Names:
    return _names(_tables("team-runs")["team-runs"], "status")


def _units() -> Names:
    return _names(_tables("units")["units"], "state")


def _hosts() -> Names:
    from dad.config import remotes

    return [(name, remote.target) for name, remote in remotes.load().items()]


def _settings() -> Names:
    from dad.config import settings

    return [(key, row.description or "") for key, row in settings.ROWS.items()]


def _topics() -> Names:
    from dad.local import manual

    return [(topic, "") for topic in manual.topics()]


# By what --help calls a parameter's value.
SOURCES: dict[str, list[Callable[[], Names]]] = {
    "AGENT": [_agents],
    "AGENTS": [_agents],
    "AGENT|RUN": [_agents, _runs],
    "RUN": [_runs, _team_runs],
    "UNIT": [_units],
    "UNITS": [_units],
    "HOST": [_hosts],
    "KEY": [_settings],
    "TOPIC": [_topics],
}


class Named(click.types.StringParamType):
    def __init__(self, sources: list[Callable[[], Names]]) -> None:
        self.sources = sources

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        try:
            found = {name: hint for source in self.sources for name, hint in source()}
        except DadError:
            return []
        return [
            CompletionItem(name, help=" ".join(hint.split()))
            for name, hint in found.items()
            if name.startswith(incomplete) and _is_one_word(name)
        ]


def offer_names(command: click.Command) -> None:
    for param in command.params:
        value = param.metavar or (str(param.name).upper() if isinstance(param, click.Argument) else "")
        if value in SOURCES:
            param.type = Named(SOURCES[value])
        elif value in ("DIR", "FILE", "PATH"):
            param.type = click.Path(file_okay=value != "DIR")
    for subcommand in command.commands.values() if isinstance(command, click.Group) else ():
        offer_names(subcommand)


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print a shell's completion script. It completes the names of agents, runs and units too."""
    root, kind = context.find_root(), get_completion_class(shell)
    assert kind and root.info_name
    variable = f"_{root.info_name}_COMPLETE".replace("-", "_").upper()
    click.echo(kind(root.command, {}, root.info_name, variable).source())
