// Written by `antidrift init`, removed by `antidrift uninstall`. It passes bytes to the hook and back.
import { exec } from "node:child_process"

const HOOK = __HOOK__

export const Antidrift = async ({ client, directory }) => {
  // An exception would deny the call, so any trouble gives an empty reply.
  const ask = async (event, input, output) => {
    const reply = await new Promise((done) => {
      const hook = exec(HOOK, { cwd: directory }, (_, stdout) => done(stdout))
      hook.stdin.on("error", () => {}).end(JSON.stringify({ event, directory, input, output }))
    }).then(JSON.parse).catch(() => ({}))
    if (reply.toast) client.tui.showToast({ body: reply.toast }).catch(() => {})
    return reply
  }
  return {
    "chat.message": async (input, output) => {
      const { part } = await ask("prompt", input, output)
      if (part) output.parts.push({ ...part, sessionID: input.sessionID, messageID: output.message.id })
    },
    "tool.execute.before": async (input, output) => {
      const { refusal } = await ask("before", input, output)
      if (refusal) throw new Error(refusal)
    },
    "tool.execute.after": async (input, output) => {
      const { appendix } = await ask("after", input, output)
      if (appendix) output.output += appendix
    },
    "experimental.chat.messages.transform": async (_, { messages }) => {
      const info = messages.findLast((each) => each.info.role === "user")?.info
      const { parts } = await ask("request", { sessionID: info?.sessionID })
      if (parts) messages.push({ info, parts })
    },
    event: async ({ event: { type, properties } }) => {
      if (type !== "session.idle" && type !== "permission.asked") return
      const { parts } = await ask(type, properties)
      if (parts) client.session.promptAsync({ path: { id: properties.sessionID }, body: { parts } }).catch(() => {})
    },
  }
}
