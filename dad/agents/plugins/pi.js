const EVENTS = [
  "session_start", "session_shutdown", "input", "agent_start", "agent_settled",
  "tool_execution_start", "tool_execution_end", "ui_prompt_start", "ui_prompt_end",
  "session_before_compact", "session_compact", "session_compact_failed",
];

export default function (pi) {
  if (!claim()) return;
  let last; // `agent_settled` does not say how the turn went.
  pi.on("turn_end", (event) => void (last = event.message));
  pi.on("agent_start", () => void (last = undefined));
  pi.on("session_start", () =>
    listen(async (text) => (pi.sendUserMessage(text, { deliverAs: "followUp" }), true)),
  );
  for (const type of EVENTS) {
    pi.on(type, async (event, context) => {
      const { reason, text, toolName, toolCallId, args, kind, title, aborted } = event;
      const sent = send({
        type, reason, text, toolName, toolCallId, args, kind, title, aborted,
        message: type === "agent_settled" ? last : undefined,
        session: context.sessionManager.getSessionId(),
        transcript: context.sessionManager.getSessionFile(),
        window: context.model?.contextWindow,
        at: Date.now(),
      });
      if (type === "session_shutdown") await sent;
    });
  }
}
