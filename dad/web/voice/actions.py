"""The controls of the voice bar and of its settings, as rows of the dashboard's table of actions."""

import asyncio
from typing import Any, get_args

from dad.config import settings
from dad.config.voice import Job, Service
from dad.errors import DadError
from dad.local import config
from dad.web.actions.table import Kind, action
from dad.web.tab import Tab
from dad.web.voice.session import Voice


def equip(tab: Tab) -> None:
    tab.voice = Voice(tab)


def _voice(tab: Tab) -> Voice:
    assert tab.voice, "a guest's tab cannot act"
    return tab.voice


@action(Kind.ACT)
async def switch_voice(tab: Tab, on: bool, why: str = "") -> None:
    """Start or stop listening."""
    _voice(tab).turn_on() if on else _voice(tab).turn_off(why)


@action(Kind.ACT)
async def choose_meaning(tab: Tab, number: int) -> None:
    """Say which of several things a spoken command was about."""
    await _voice(tab).choose(number)


@action(Kind.ACT)
async def close_voice_list(tab: Tab) -> None:
    """Close the list of commands or of choices."""
    voice = _voice(tab)
    voice.helping = False
    voice.close_choices()
    voice.report("")


@action(Kind.ACT)
async def undo_command(tab: Tab) -> None:
    """Take back the last spoken command."""
    await _voice(tab).undo()


@action(Kind.ACT)
async def stop_typing(tab: Tab) -> None:
    """Leave typing mode."""
    await _voice(tab).typing_off()
    _voice(tab).drop_pending_words()


@action(Kind.ACT)
async def edit_dictated(tab: Tab, agent: str, text: str) -> None:
    """Correct or discard a dictated prompt. This stops its countdown."""
    _voice(tab).dictated[agent] = text
    _voice(tab).stop_timers("send")


@action(Kind.ACT)
async def send_dictated(tab: Tab, agent: str) -> None:
    """Send a dictated prompt."""
    await _voice(tab).send_dictated(agent)


@action(Kind.DECIDE)
async def choose_service(tab: Tab, job: Job, api: str) -> None:
    """Choose what does one of voice's two jobs, with its usual endpoint and model."""
    await _save(tab, {job: api, f"{job}_endpoint": "", f"{job}_model": ""})


@action(Kind.DECIDE)
async def configure_service(
    tab: Tab, job: Job, model: str, endpoint: str = "", key: str = "", names: str = "", max_tokens: str = ""
) -> None:
    """Set a service's details. With no key, the stored one stays."""
    given = {name: value for name, value in {"names": names, "max_tokens": max_tokens}.items() if value}
    await _save(tab, given | {f"{job}_endpoint": endpoint, f"{job}_model": model})
    if key.strip():
        await asyncio.to_thread(_store_key, job, key.strip())
    await tab.load()
    tab.toast("Saved.")


@action(Kind.DECIDE)
async def forget_key(tab: Tab, job: Job) -> None:
    """Remove a service's key from the keyring."""
    await asyncio.to_thread(_store_key, job, "")


async def _save(tab: Tab, values: dict[str, str]) -> None:
    texts = {f"voice.{name}": text.strip() for name, text in values.items()}
    for key, text in texts.items():
        settings.parse(key, text)
    _voice(tab).turn_off()  # So that nothing more goes to the last service.
    for key, text in texts.items():
        await asyncio.to_thread(config.change, key, text or None)


def _store_key(job: Job, key: str) -> None:
    from dad.web.voice import endpoints

    endpoints.store_key(settings.load().voice.service(job), key)


def _key_state(service: Service) -> str:
    from dad.web.voice import endpoints

    try:
        return "stored" if endpoints.stored_key(service) else "none"
    except DadError:
        return "unreachable"


def describe_settings() -> dict[str, Any]:
    try:
        chosen = settings.load().voice
    except DadError as error:
        return {"voice_problem": str(error)}
    services = [chosen.service(job) for job in get_args(Job)]
    keys = {service.job: _key_state(service) for service in services if service.endpoint}
    return {"voice_settings": chosen, "services": services, "key_states": keys}
