// `/ralph`, `/unipi:ralph` and the presets. The binary reads the line and writes the prompts.

import type { ExtensionAPI, ExtensionCommandContext } from "@earendil-works/pi-coding-agent";
import { message, notify, reporting } from "../chat.ts";
import type { Running } from "../running.ts";
import type { Host } from "./host.ts";
import type { Reply } from "./protocol.ts";

const VERBS = "start stop resume status show answer accept redo undo cancel archive clean list nuke".split(" ");

const PRESETS = {
  loop: "Do a task under conditions that the agent chooses",
  check: "Do a task until the checks pass, and commit nothing",
  pr: "Do a task up to a reviewed draft pull request",
  delegate: "Do a task up to a reviewed and merged pull request",
  configure: "Find the project's checks and save them as the default",
};

export function registerCommands(pi: ExtensionAPI, host: Host, running: Running): void {
  async function prompt(ctx: ExtensionCommandContext, text: string): Promise<void> {
    pi.sendMessage(message(text), { triggerTurn: true, deliverAs: "followUp" });
    // `pi -p` exits as soon as a command returns.
    if (!ctx.hasUI) await ctx.waitForIdle();
  }

  function call(ctx: ExtensionCommandContext, verb: string, input: object): Promise<Reply> {
    return running.cancellable(ctx, (signal) => host.call(ctx, verb, input, { signal }));
  }

  async function manage(line: string, ctx: ExtensionCommandContext): Promise<void> {
    // A client of pi's RPC mode has no Escape key.
    if (line.trim() === "stop" && (await running.cancel())) return;
    let reply = await call(ctx, "command", { line, confirmed: false });
    if (reply.confirm && ctx.hasUI) {
      if (!(await ctx.ui.confirm("Ralph", message(reply.confirm).content)))
        return notify(ctx, "Nothing was deleted.", "info");
      reply = await call(ctx, "command", { line, confirmed: true });
    }
    if (reply.ok && reply.next === "work") await prompt(ctx, reply.text);
    else notify(ctx, reply.text, reply.ok ? "info" : "error");
  }

  for (const name of ["ralph", "unipi:ralph"]) {
    pi.registerCommand(name, {
      description: `Manage Ralph's loops: ${VERBS.join(", ")}`,
      getArgumentCompletions: (typed) =>
        VERBS.filter((verb) => verb.startsWith(typed)).map((value) => ({ value, label: value })),
      handler: reporting(manage),
    });
  }
  pi.registerCommand("unipi:ralph-stop", {
    description: "The same as /ralph stop",
    handler: reporting((line, ctx) => manage(`stop ${line}`, ctx)),
  });

  for (const [name, description] of Object.entries(PRESETS)) {
    pi.registerCommand(`ralph-${name}`, {
      description,
      handler: reporting(async (text, ctx) => {
        const reply = await call(ctx, "preset", { name, text });
        if (reply.ok) await prompt(ctx, reply.text);
        else notify(ctx, reply.text, "error");
      }),
    });
  }
}
