// dad's link to an agent: events go out through the pane's hook, and prompts come in on a socket.
import { spawn } from "node:child_process";
import { unlink } from "node:fs";
import { createServer } from "node:net";

// One link a process, however often the plugin is loaded. An agent that runs as a tool inherits the mark.
const link = (globalThis.dadLink ??= { nested: process.env.DAD_LINKED, sent: Promise.resolve() });

// The plugin may be both installed and given to the pane.
function claim() {
  if (link.nested || !process.env.DAD_HOOKS) return false;
  process.env.DAD_LINKED = "1";
  return (link.owner ??= import.meta.url) === import.meta.url;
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
  const socket = process.env.DAD_INJECT;
  if (link.server || !socket) return;
  link.server = createServer((peer) => {
    let line = "";
    peer.setEncoding("utf8").on("error", () => {});
    peer.on("data", async (more) => {
      if (!(line += more).endsWith("\n")) return;
      const taken = await link.take(JSON.parse(line)).catch(() => false);
      peer.end(taken ? "taken" : "refused");
    });
  });
  // Where it cannot listen, dad types instead.
  unlink(socket, () => link.server.on("error", () => {}).listen(socket).unref());
}

