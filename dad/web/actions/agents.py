"""Answering, prompting, renaming and closing agents."""

from dad.web.actions.table import Kind, action, confirm
from dad.web.actions.view import go
from dad.web.fleet import LOCAL
from dad.web.render import counted
from dad.web.tab import Tab


@action(Kind.DECIDE)
async def approve(tab: Tab, agent: str, request: str) -> None:
    """Allow the request that is on show, and no later one."""
    await tab.call("inbox.approve", agent=agent, request=request)


@action(Kind.DECIDE)
async def deny(tab: Tab, agent: str, request: str) -> None:
    """Refuse the request that is on show."""
    await tab.call("inbox.deny", agent=agent, request=request)


@action(Kind.DECIDE)
async def reply(tab: Tab, agent: str, request: str, text: str) -> None:
    """Close an agent's question or request, and answer in your own words."""
    await tab.call("inbox.reply", agent=agent, request=request, text=text)


@action(Kind.ACT)
async def dismiss(tab: Tab, item: str) -> None:
    """Take something off the list of what needs you."""
    await tab.call("inbox.dismiss", id=item)


@action(Kind.ACT)
async def send(tab: Tab, agent: str, text: str) -> None:
    """Give an agent a prompt. It is typed once the agent can take it."""
    await tab.call("message.send", agent=agent, text=text)


@action(Kind.ACT)
async def cancel_message(tab: Tab, message: str) -> None:
    """Withdraw a prompt that is still waiting."""
    await tab.call("message.cancel", id=message)


@action(Kind.ACT)
async def ask_name(tab: Tab, agent: str) -> None:
    """Ask for an agent's new name."""
    tab.open("rename", agent=tab.fleet.find("agents", agent))


@action(Kind.ACT)
async def rename(tab: Tab, agent: str, name: str) -> None:
    """Rename an agent."""
    await tab.call("agent.rename", agent=agent, name=name)
    tab.dialog = None


@action(Kind.ACT)
async def restart(tab: Tab, agent: str) -> None:
    """Start an agent that has exited, with its conversation if it had one."""
    await tab.call("agent.restart", agent=agent, resume=bool(tab.fleet.find("agents", agent)["session"]))


@action(Kind.ACT)
async def ask_close(tab: Tab, target: str) -> None:
    """Ask whether to stop an agent, or a run with all of its agents."""
    if run := tab.fleet["runs"].get(target):
        subject, agents = run, tab.fleet.members(run)
    else:
        subject = tab.fleet.find("agents", target)
        agents = [subject]
    lines = [
        f"This stops {', '.join(each['name'] for each in agents)} on {subject['host'] or LOCAL.lower()}."
    ]
    if worktree := await tab.call("unit.preview_close", target=target):
        fate = f"is kept: {'; '.join(worktree['losses'])}" if worktree["losses"] else "is removed"
        lines.append(f"The worktree {worktree['path']} {fate}.")
    button = f"Close {counted(len(agents), 'role')}" if run else "Close agent"
    confirm(tab, f"Close {subject['name']}?", button, close, lines, target=target)


@action(Kind.DECIDE)
async def close(tab: Tab, target: str) -> None:
    """Stop an agent or a run, and remove it."""
    await tab.call("close", target=target)
    tab.dialog = None
    if tab.subject == target:
        await go(tab, "/")
