"""`dad docs`."""

import click

from dad.cli.common import print_table
from dad.errors import DadError


@click.command()
@click.argument("topic", required=False)
@click.option("--all", "everything", is_flag=True, help="Print every page, as for an agent to read.")
def docs(topic: str | None, everything: bool) -> None:
    """Print a page of this build's manual, or list the pages."""
    from dad.local import manual

    if topic and everything:
        raise click.UsageError("give a TOPIC or --all, not both")
    if everything:
        click.echo(b"\n".join(page.read_bytes() for page in manual.pages().values()), nl=False)
    elif topic:
        if not (file := manual.topics().get(topic.lower().removesuffix(".md").removesuffix(".json"))):
            raise DadError(
                f"there is no topic {topic!r}; there are: {', '.join(manual.pages())}", "not_found"
            )
        click.echo(file.read_bytes(), nl=False)
    else:
        titles = {
            name: page.read_text("utf-8").partition("\n")[0].lstrip("# ")
            for name, page in manual.pages().items()
        }
        print_table(("TOPIC", "TITLE"), (titles | dict.fromkeys(manual.schemas(), "JSON Schema")).items())
