"""`dad service`."""

import click


@click.group()
def service() -> None:
    """Start the deck at login, so that schedules run after a reboot."""


@service.command()
@click.option("--print", "only_print", is_flag=True, help="Print the file, and install nothing.")
def install(only_print: bool) -> None:
    """Install a systemd user unit, or a LaunchAgent on macOS."""
    from dad.local import service

    manager = service.manager()
    if only_print:
        click.echo(service.definition(manager), nl=False)
    else:
        service.install(manager)
        click.echo(f"Installed {manager.path}\n{manager.advice}")


@service.command()
def uninstall() -> None:
    """Remove the service. Agents keep running."""
    from dad.local import service

    manager = service.manager()
    if warning := service.uninstall(manager):
        click.echo(f"warning: {warning}", err=True)
    click.echo(f"Removed {manager.path}")


@service.command()
def start() -> None:
    """Start the deck in the background. This is what the service runs."""
    from dad.local.startup import ensure_daemon

    ensure_daemon()
