"""The server on stdin and stdout."""

import json
from typing import Any

import anyio
from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from dad import __version__, paths
from dad.errors import DadError
from dad.mcp import tools

IN_A_PANE = (
    "These tools act for your own pane in dad, and do what its commands of the same names do. "
    "After `delegate` or `dispatch`, end your turn: the report arrives as a new message."
)
ELSEWHERE = "There are no tools, because DOT_AGENT_DECK_PANE_ID is not set: this is not a pane of dad."


def _result(text: str, failed: bool = False) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=failed)


async def serve() -> None:
    """Outside a pane it offers nothing, so it can stay in an agent's settings for good."""
    offered = tools.declarations() if paths.setting("PANE_ID") else {}

    async def list_tools(context: ServerRequestContext[Any], params: object) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[
                types.Tool(name=name, description=each.__doc__, input_schema=tools.arguments_schema(each))
                for name, each in offered.items()
            ]
        )

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if params.name not in offered:
            return _result(f"there is no tool {params.name!r}" if offered else ELSEWHERE, failed=True)
        try:
            answer = await anyio.to_thread.run_sync(
                tools.call, offered[params.name], params.arguments or {}, abandon_on_cancel=True
            )
        except DadError as error:
            return _result(str(error), failed=True)
        return _result("Done." if answer is None else json.dumps(answer, ensure_ascii=False))

    server = Server(
        "dad",
        version=__version__,
        instructions=IN_A_PANE if offered else ELSEWHERE,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
