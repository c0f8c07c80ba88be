"""`dad remote doctor`: ten checks that change nothing."""

import shlex
from dataclasses import dataclass
from typing import Literal

from asyncssh import SSHClientConnection as Connection

from dad.config.remotes import Remote
from dad.errors import DadError
from dad.remote import options as ssh_options
from dad.remote import program, shell, tunnels
from dad.remote.login import Login
from dad.remote.options import Options
from dad.remote.tunnels import SOCKS, Forward

Verdict = Literal["PASS", "SKIP", "WARN", "FAIL", "UNKNOWN"]
CHECKS = (
    "HostReachable",
    "RemoteBinary",
    "ProtocolCompatible",
    "RemoteForward",
    "DynamicForward",
    "ExitOnForwardFailure",
    "AllowTcpForwarding",
    "ClientAliveInterval",
    "ForwardBound",
    "ForwardAgent",
)
ABOUT_TUNNELS = CHECKS[3:9]
EXIT_STATUS: dict[Verdict, int] = {"FAIL": 1, "UNKNOWN": 2, "WARN": 0, "PASS": 0}  # Worst first.


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    detail: str
    fix: str = ""


Findings = dict[str, Finding]
NOT_REACHED = Finding("UNKNOWN", "an earlier failure stopped this check", "Fix that first.")
OTHER_PORT = "Use another port for this machine, or stop what holds that one."
LISTENERS = {  # By what the probe on the host prints.
    "socks": Finding("PASS", "answered the SOCKS5 greeting"),
    "closed": Finding(
        "FAIL", "is not bound on the host", "It is bound only while `dad connect` runs; check then."
    ),
    "other": Finding("FAIL", "is held by something that is not a SOCKS proxy", OTHER_PORT),
    "silent": Finding("FAIL", "is held by something that never answers", OTHER_PORT),
    "open": Finding(
        "UNKNOWN", "is bound, but a plain tunnel does not say whose it is", "Run `ss -ltnp` there."
    ),
}


async def examine(remote: Remote) -> Findings:
    options = await ssh_options.for_remote(remote)
    forwards = tunnels.configured(options)
    reverse = [forward for forward in forwards if forward.remote]
    found = _configuration(options, forwards, reverse)
    try:
        async with Login(remote).open() as connection:
            found["HostReachable"] = Finding("PASS", "ssh connected and authenticated")
            found |= await _program(connection, remote)
            if reverse:
                found |= await _sshd(connection)
                if found["ProtocolCompatible"].verdict == "PASS":
                    found["ForwardBound"] = await _listener(connection, remote, reverse[0])
    except DadError as failure:
        found["HostReachable"] = Finding(
            "FAIL", str(failure), f"Make `ssh {remote.host} true` work with no prompt."
        )
    return {name: found.get(name, NOT_REACHED) for name in CHECKS}


def overall(found: Findings) -> Verdict:
    verdicts = {finding.verdict for finding in found.values()}
    return next(verdict for verdict in EXIT_STATUS if verdict in verdicts)


def _configuration(options: Options, forwards: list[Forward], reverse: list[Forward]) -> Findings:
    found = dict.fromkeys(
        () if reverse else ABOUT_TUNNELS, Finding("SKIP", "no reverse tunnel is configured")
    )
    if reverse:
        found["RemoteForward"] = Finding("PASS", f"ssh resolved {', '.join(map(str, reverse))}")
        found["DynamicForward"] = Finding("PASS", "this machine has no SOCKS listener")
        found["ExitOnForwardFailure"] = (
            Finding("PASS", "a tunnel that cannot bind stops the session")
            if options.on("exitonforwardfailure")
            else Finding(
                "FAIL", "a tunnel that cannot bind goes unnoticed", "Add `ExitOnForwardFailure yes`."
            )
        )
    if any(forward.to == SOCKS and not forward.remote for forward in forwards):
        found["DynamicForward"] = Finding(
            "WARN" if reverse else "FAIL",
            "DynamicForward listens on this machine, so it lends the host nothing",
            "To lend the host this machine's network, write `RemoteForward PORT` instead.",
        )
    found["ForwardAgent"] = (
        Finding(
            "WARN", "every agent on the host can use your ssh keys", "Give the host a deploy key instead."
        )
        if options.on("forwardagent")
        else Finding("PASS", "agent forwarding is off")
    )
    return found


async def _program(connection: Connection, remote: Remote) -> Findings:
    try:
        hello = await program.hello(connection, remote)
        program.check_protocol(remote, hello)
    except DadError as failure:
        if failure.code not in ("absent", "broken"):
            raise
        detail, _, fix = str(failure).rpartition(". ")
        fault = Finding("FAIL", detail, f"{fix}.")
        if failure.code == "absent":
            return {"RemoteBinary": fault, "ProtocolCompatible": NOT_REACHED}
        return {"RemoteBinary": Finding("PASS", "a program is there"), "ProtocolCompatible": fault}
    return {
        "RemoteBinary": Finding("PASS", f"dad {hello.version} answered"),
        "ProtocolCompatible": Finding("PASS", f"it speaks protocol {hello.protocol}, as this build does"),
    }


async def _sshd(connection: Connection) -> Findings:
    result = await shell.run(connection, "sshd -T", timeout=program.START_SECONDS)
    settings = dict(line.partition(" ")[::2] for line in result.output.splitlines())
    allowed, interval = settings.get("allowtcpforwarding"), settings.get("clientaliveinterval")
    if result.status or not allowed:
        unread = Finding("UNKNOWN", "`sshd -T` needs root", "Read it from `sudo sshd -T` on the host.")
        return {"AllowTcpForwarding": unread, "ClientAliveInterval": unread}
    return {
        "AllowTcpForwarding": Finding(
            "PASS", f"sshd permits reverse tunnels (`AllowTcpForwarding {allowed}`)"
        )
        if allowed in ("yes", "all", "remote")
        else Finding(
            "FAIL",
            f"sshd refuses reverse tunnels (`AllowTcpForwarding {allowed}`)",
            "Change that line of the host's sshd_config to `yes`, and reload sshd.",
        ),
        "ClientAliveInterval": Finding("PASS", f"sshd probes idle sessions every {interval} s")
        if interval != "0"
        else Finding(
            "WARN",
            "sshd never drops a dead session, which then keeps the tunnel's port",
            "Set `ClientAliveInterval 15` and `ClientAliveCountMax 3` in the host's sshd_config.",
        ),
    }


async def _listener(connection: Connection, remote: Remote, forward: Forward) -> Finding:
    if len(forward.listen) != 2 or not forward.listen[1]:
        return Finding("SKIP", "the tunnel has no fixed port")
    host, port = forward.listen
    words = shlex.join(["probe", host or "localhost", str(port), "socks" if forward.to == SOCKS else "plain"])
    result = await shell.run(connection, program.bridge(remote, words), timeout=program.START_SECONDS)
    seen = LISTENERS.get(result.last_line, Finding("UNKNOWN", f"could not be probed: {result.last_line}"))
    return Finding(seen.verdict, f"port {port} {seen.detail}", seen.fix)
