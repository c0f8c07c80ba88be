"""A deck whose project is a git repository, and the words for scripting its units."""

import shlex

from tests.harness import until
from tests.units.repos import commit, repository


def commits(name, text="work"):
    """A script step that commits one file."""
    return f"@@bash echo {shlex.quote(text)} > {name} && git add {name} && git commit -qm 'Add {name}'@@"


class Project:
    def __init__(self, deck):
        self.deck = deck
        self.dir = repository(deck.project, {".gitignore": ".env\nbuild/\n"})
        self.settings()

    def settings(self, text=""):
        (self.deck.config / "config.toml").write_text(f'default_command = "dad-scripted"\n{text}')

    def configure(self, text):
        commit(self.dir, {".dot-agent-deck.toml": text})

    def dispatch(self, name, task="@@say hello@@", *options, **how):
        return self.deck.run("dispatch", name, "--task", task, *options, **how)

    def tree(self, name):
        return self.dir.parent / f"project-dispatch-{name}"

    def units(self):
        return {unit["name"]: unit for unit in self.deck.call("unit.list", all=True)}

    def wait(self, name, **fields):
        """The unit, once it has these values."""

        def matching():
            unit = self.units().get(name, {})
            return fields.items() <= unit.items() and unit

        return until(matching, lambda: f"{fields} in {self.units().get(name)}\n{self.deck.describe()}")

    def finished(self, name, script, *options):
        self.dispatch(name, f"{script} @@report Finished {name}@@", *options)
        return self.wait(name, state="done")

    def attention(self):
        return {item["title"]: item["text"] for item in self.deck.table("attention")}
