import assert from "node:assert/strict";
import { once } from "node:events";
import { cpSync, existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { basename, join } from "node:path";
import { test } from "node:test";
import { inTurn } from "./model.ts";
import { PACKAGE, PI, type World, world } from "./world.ts";

async function installs(here: World, source: string): Promise<void> {
  here.env.npm_config_offline = "true";
  await here.run(PI, "install", source);
  const pi = await here.start();
  const { commands } = await pi.send<{ commands: { name: string }[] }>({ type: "get_commands" });
  const presets = ["loop", "check", "pr", "delegate", "configure"].map((name) => `ralph-${name}`);
  const wanted = ["ralph", "unipi:ralph", "unipi:ralph-stop", "ralph-loop-anything", "skill:ralph", ...presets];
  assert.deepEqual(
    commands
      .map(({ name }) => name)
      .filter((name) => name.includes("ralph"))
      .sort(),
    wanted.sort(),
  );

  await pi.work("Hello");
  const tools = here.requests[0]?.tools.filter((name) => name.includes("ralph"));
  const named = ["answer", "done", "redo", "show", "start"].map((verb) => `ralph_${verb}`);
  assert.deepEqual(tools?.sort(), ["bypass-ralph-loop", ...named, "set-ralph-loop"]);
  assert.match(here.requests[0]?.all ?? "", /three or more subtasks/);
  assert.deepEqual([...pi.notices, ...pi.chat], []);
  assert.equal(await here.run("git", "status", "--porcelain", "--ignored"), "");
}

test("it installs from a folder", async (t) => {
  await installs(await world(t, inTurn("Hi"), []), PACKAGE);
});

test("it installs from a tarball", async (t) => {
  const here = await world(t, inTurn("Hi"), []);
  const tarball = (
    await here.run("npm", "pack", "--offline", "--silent", "--pack-destination", here.root, PACKAGE)
  ).trim();
  await installs(here, `npm:pi-ralph-loop@file:${join(here.root, tarball)}`);
});

test("it installs from the repository's URL", async (t) => {
  const here = await world(t, inTurn("Hi"), []);
  const source = join(here.root, "source");
  cpSync(PACKAGE, join(source, "integrations/pi"), {
    recursive: true,
    filter: (path) => basename(path) !== "node_modules",
  });
  cpSync(join(PACKAGE, "../../package.json"), join(source, "package.json"));
  await here.run(
    "sh",
    "-c",
    "cd ../source && git init -q && git add . && git commit -q -m Start && git update-server-info",
  );

  // Git can clone from plain files over HTTP.
  const server = createServer((request, response) => {
    const file = join(source, ".git", new URL(request.url ?? "", "http://host").pathname.replace("/owner/ralph", ""));
    if (existsSync(file)) response.end(readFileSync(file));
    else response.writeHead(404).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  await installs(here, `http://127.0.0.1:${(server.address() as AddressInfo).port}/owner/ralph`);
});

test("without the binary, pi still works and is told how to get it", async (t) => {
  const here = await world(t, inTurn("Hi"));
  here.env.RALPH_BIN = join(here.root, "absent");
  const pi = await here.start();
  await pi.work("Hello");
  for (const command of ["/ralph status", "/ralph-check it", "/ralph-loop-anything A haiku"]) await pi.type(command);
  assert.equal(pi.notices.length, 4);
  for (const notice of pi.notices) assert.match(notice, /was not found.*cargo install.*RALPH_BIN/);
});
