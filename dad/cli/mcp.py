"""`dad mcp`."""

import click

from dad.errors import DadError


@click.command()
def mcp() -> None:
    """Serve a pane's own commands as MCP tools, on stdin and stdout."""
    import asyncio
    from importlib.util import find_spec

    if not find_spec("mcp"):
        raise DadError("dad was installed without its [mcp] extra; `dad docs install` says how to add it")
    from dad.mcp.server import serve

    asyncio.run(serve())
