// dad's link to an agent: events go out through the pane's hook, and prompts come in on a socket.
import { spawn } from "node:child_process";
import { unlink } from "node:fs";
import { createServer } from "node:net";

// One link a process, however often the plugin is loaded. Tools do not inherit the socket's name, so an
// agent that runs as a tool stays silent.
const link = (globalThis.dadLink ??= { socket: process.env.DAD_INJECT, sent: Promise.resolve() });
delete process.env.DAD_INJECT;

// The plugin may be both installed and given to the pane.
function claim() {
  link.owner ??= import.meta.url;
  return Boolean(link.socket) && link.owner === import.meta.url;
}

function send(payload) {
  const line = JSON.stringify(payload);
  const forward = (done) => {
    const hook = spawn("/bin/sh", ["-c", HOOK], { stdio: ["pipe", "ignore", "ignore"] });
    hook.on("error", done).on("close", done);
    hook.stdin.on("error", done).end(line);
  };
  return (link.sent = link.sent.then(() => new Promise(forward)));
}

// `take` resolves to false if it could not hand the prompt over.
function listen(take) {
  link.take = take;
  if (link.server) return;
  link.server = createServer((peer) => {
    let line = "";
    peer.setEncoding("utf8").on("error", () => {});
    peer.on("data", async (more) => {
      if (!(line += more).endsWith("\n")) return;
      const taken = await link.take(JSON.parse(line)).catch(() => false);
      peer.end(taken ? "taken" : "refused");
    });
  });
  // Where it cannot listen, as in a sandbox, dad types instead.
  unlink(link.socket, () => link.server.on("error", () => {}).listen(link.socket).unref());
}

