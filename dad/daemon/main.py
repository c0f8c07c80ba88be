"""The daemon's life: start-up, keeping hold of tmux, idling out, and handing over."""

import asyncio
import gc
import importlib
import logging
import os
import pkgutil
import resource
import shlex
import signal
import time
from contextlib import suppress
from logging.handlers import RotatingFileHandler

import dad.daemon
from dad import __version__, paths
from dad.config import settings
from dad.daemon import environment, events, kit, panes, registry, restore, service
from dad.daemon.deck import Deck
from dad.daemon.server import Server
from dad.daemon.state import VALUES, Value
from dad.daemon.tables import AGENTS
from dad.errors import DadError
from dad.local import startup
from dad.store.database import Database
from dad.tmux.control import TmuxError
from dad.tmux.deck import Process

log = logging.getLogger(__name__)
CHORE_SECONDS = 1
PRUNE_SECONDS = 60


def serve(lock: int | None) -> None:
    if lock is None and (lock := startup.take_lock()) is None:
        raise DadError("a daemon is already running; `dad daemon status` shows it")
    os.set_inheritable(lock, False)
    os.environ.update(startup.daemon_environment())
    for name in os.environ.keys() - startup.daemon_environment().keys():
        del os.environ[name]
    _open_log()
    with suppress(ValueError, OSError):  # tmux needs a descriptor for each pane, and inherits this limit.
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (8192 if most < 0 else min(most, 8192), most))
    for module in pkgutil.walk_packages(dad.daemon.__path__, "dad.daemon."):
        importlib.import_module(module.name)
    with asyncio.Runner() as runner:
        try:
            successor = runner.run(_run())
        except OSError as error:
            raise DadError(f"the daemon cannot start: {error}") from error
        if successor:
            startup.spawn_daemon(lock, *successor)
        logging.shutdown()
        os._exit(0)  # No stray thread may keep the lock, or a client, waiting.


def _open_log() -> None:
    chosen = paths.setting("LOG")
    files = [paths.state("daemon.log"), *([chosen] if chosen not in ("", "1") else [])]
    logging.raiseExceptions = False  # A full disk loses log lines, nothing more.
    logging.basicConfig(
        level=logging.WARNING,
        format="%(asctime)s %(levelname)s %(name)s: %(message)s",
        handlers=[RotatingFileHandler(file, maxBytes=5 << 20, backupCount=2, delay=True) for file in files],
    )
    logging.getLogger("dad").setLevel(logging.INFO)
    try:
        with open(files[-1], "a"):
            pass
    except OSError as error:
        log.warning("failed to open log file %s: %s", files[-1], error.strerror)


async def _run() -> tuple[list[str], dict[str, str]] | None:
    log.info("dad %s is starting as process %d", __version__, os.getpid())
    os.makedirs(paths.state("run"), 0o700, exist_ok=True)
    try:
        chosen = settings.load()
    except DadError as error:
        log.warning("using the default settings: %s", error)
        chosen = settings.Settings()
    deck = Deck(Database(paths.state("deck.db")), chosen)
    server = Server(deck)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, deck.end)
    kit.install()
    environment.login_path()
    for agent_id in list(deck[AGENTS]):
        events.drain(deck, agent_id)
    await _take_over_tmux(deck)
    for hook in registry.on_start:
        hook(deck)
    deck.timers.review_all()
    for work in (panes.follow, _outlive_tmux, _do_chores):
        deck.spawn(work(deck))
    await server.listen(paths.hook_socket(), trusted=False)
    await server.listen(paths.attach_socket(), trusted=True)
    for agent_id in list(deck[AGENTS]):
        events.drain(deck, agent_id)  # What was spooled while the sockets were still shut.
    gc.collect()
    gc.freeze()
    successor = await deck.ending
    log.info("handing over" if successor else "stopping")
    server.close()
    await asyncio.sleep(0.02)  # For the reply to whoever asked.
    await deck.wind_down()
    if not successor and not deck[AGENTS]:
        await deck.tmux.kill()
    deck.database.close()
    return successor


async def _take_over_tmux(deck: Deck) -> None:
    await deck.tmux.connect()
    complaint = await deck.tmux.configure(f"exec {shlex.quote(paths.program())} pane-shell")
    await service.use_stage_size(deck)
    keeper = paths.module_command("dad.local.keeper")
    await deck.tmux.keep(Process(keeper, "/", dict(os.environ), {}))
    with deck.change() as tx:
        if deck.database.set_aside:
            title = (
                "The deck's database was damaged; running agents were taken back, but not their mail or tasks"
            )
            restore.warn(tx, "database", title, f"The old file is {deck.database.set_aside}.")
        if complaint:
            restore.warn(tx, "tmux.conf", "Your tmux.conf for the deck has an error", complaint)
        if deck.value("server", deck.tmux.identity) != deck.tmux.identity:
            for hook in registry.on_time_jump:
                hook(tx, max(tx.now - deck.database.last_activity(), 0))
        tx.put(VALUES, Value("server", deck.tmux.identity))
    await panes.reconcile(deck)
    restore.forget_fresh_start(deck)


async def _outlive_tmux(deck: Deck) -> None:
    while True:
        await deck.tmux.disconnected()
        await asyncio.sleep(0.2)  # A server that is going still holds its socket.
        if deck.stopping:
            return None
        if not os.path.exists(paths.state("run")):
            return deck.end()
        log.warning("lost the tmux server")
        try:
            await _take_over_tmux(deck)
        except DadError as error:
            log.error("could not take over tmux: %s", error)
            await asyncio.sleep(1)


async def _do_chores(deck: Deck) -> None:
    needed_at = pruned_at = time.monotonic()
    unattended: set[str] = set()
    while True:
        await asyncio.sleep(CHORE_SECONDS)
        now = time.monotonic()
        if deck.clients or deck.called or deck[AGENTS] or any(hook(deck) for hook in registry.keeps_alive):
            needed_at, deck.called = now, False
        if deck.database.damaged:
            deck.end()
        if 0 < deck.settings.idle_shutdown_secs <= now - needed_at:
            await service.shut_down(deck)
        with suppress(DadError):
            deck.timers.check_clock()
            if now - pruned_at >= PRUNE_SECONDS:
                pruned_at = now
                with deck.change() as tx:
                    deck.database.prune(tx.now)
                before, unattended = unattended, await deck.tmux.idle_views()
                for view in before & unattended:
                    with suppress(TmuxError):
                        await deck.tmux.run(["kill-session", "-t", view])
