const EVENTS = /^(session\.(status|error|compacted)|(permission|question)\.(asked|replied|rejected))$/;

export const Dad = async ({ client }) => {
  if (!claim()) return {};
  const sessions = {}; // What each event leaves out about its session.
  const about = (id) => (sessions[id] ??= {});
  const note = ({ id, parentID, tokens, cost, model }) =>
    Object.assign(about(id), { parentID, tokens, cost, model: model?.id });
  const calls = {};
  let latest; // A prompt that names no agent and model would switch the session back to the default ones.

  const forward = (id, payload) => void send({ ...payload, session: about(id) });
  listen(async (text) => {
    if (!latest) return false;
    const { sessionID, agent, model, variant } = latest;
    const body = { agent, model, variant, parts: [{ type: "text", text }] };
    return !(await client.session.promptAsync({ path: { id: sessionID }, body })).error;
  });
  send({ hook: "plugin.loaded" });

  return {
    // Here, and not in the pane's own config, whose table would replace a user's plain `"bash": "ask"`.
    config: async (config) => {
      for (const command of JSON.parse(process.env.DAD_ALLOWED ?? "[]")) {
        const table = (rules) => (typeof rules === "string" ? { "*": rules } : { ...rules });
        config.permission = table(config.permission);
        config.permission.bash = { ...table(config.permission.bash), [`${command} *`]: "allow" };
      }
    },
    "chat.message": async (input, { message, parts }) => {
      if (!about(input.sessionID).parentID) latest = { ...input, ...message };
      about(input.sessionID).reply = "";
      const output = { message: { id: message.id }, parts: parts.filter((part) => part.type === "text") };
      forward(input.sessionID, { hook: "chat.message", input, output });
    },
    "chat.params": async ({ sessionID, agent, model }) => {
      if (agent !== "title") about(sessionID).window = model.limit?.context;
    },
    "tool.execute.before": async (input, output) =>
      forward(input.sessionID, { hook: "tool.execute.before", input, output }),
    "experimental.session.compacting": async (input) =>
      forward(input.sessionID, { hook: "experimental.session.compacting", input }),
    event: async ({ event }) => {
      const { sessionID, info, part, id, tool, requestID } = event.properties ?? {};
      if (/^session\.(created|updated)$/.test(event.type)) {
        note(info);
      } else if (event.type === "session.idle") {
        // No event carries the totals of a turn's last step.
        const { data } = await client.session.get({ path: { id: sessionID } }).catch(() => ({}));
        if (data) note(data);
        forward(sessionID, { hook: "totals", input: { sessionID } });
      } else if (event.type === "message.updated") {
        if (info.tokens?.total) about(sessionID).context = info.tokens.total;
      } else if (event.type === "message.part.updated") {
        if (part.type === "text" && part.time?.end) about(sessionID).reply = part.text;
        // `tool.execute.after` is not called for a tool that fails.
        if (part.type === "tool" && /completed|error/.test(part.state.status))
          forward(sessionID, { hook: "tool.execute.after", input: { sessionID, callID: part.callID } });
      } else if (EVENTS.test(event.type)) {
        if (tool) calls[id] = tool;
        forward(sessionID, { ...event, properties: { tool: calls[requestID], ...event.properties } });
        delete calls[requestID];
      }
    },
  };
};
