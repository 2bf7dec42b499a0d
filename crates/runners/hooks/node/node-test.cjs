// Starts `node --test` again with one more reporter. Node has read its flags before any hook can add to them.
"use strict";

const { spawnSync } = require("node:child_process");
const { existsSync, realpathSync } = require("node:fs");
const { join } = require("node:path");
const { pathToFileURL } = require("node:url");
const { Record } = require("./record.cjs");

// Once a second reporter is named, the first needs its name and its destination spelled out.
function reporterFlags() {
  const given = [...(process.env.NODE_OPTIONS ?? "").split(" "), ...process.execArgv];
  const has = (flag) => given.some((arg) => arg.split("=")[0] === flag);
  const usual = process.stdout.isTTY || Number.parseInt(process.versions.node) >= 23 ? "spec" : "tap";
  return [
    ...(has("--test-reporter") ? [] : [`--test-reporter=${usual}`]),
    ...(has("--test-reporter-destination") ? [] : ["--test-reporter-destination=stdout"]),
    `--test-reporter=${pathToFileURL(join(__dirname, "node-reporter.cjs"))}`,
    "--test-reporter-destination=stderr",
  ];
}

// Those of `files` that the arguments lead to. A glob is taken to cover the folder that it starts in.
function select(args, files) {
  const places = (args.length > 0 ? args : ["."]).map((arg) => arg.replace(/[^/]*[*?{[].*/, "") || ".");
  const real = places.filter((place) => existsSync(place)).map((place) => realpathSync(place));
  return files.filter((file) => real.some((place) => file === place || file.startsWith(`${place}/`)));
}

exports.attach = () => {
  if (!process.allowedNodeEnvironmentFlags.has("--test-reporter") || process.execArgv.includes("--watch")) return;
  const record = Record.start("node");
  if (!record) return;
  const isScript = !process.execArgv.includes("--test");
  // A script may import the files that are asked for, so it always runs.
  const args = record.files && !isScript ? select(process.argv.slice(1), record.files) : process.argv.slice(1);
  if (record.files && args.length === 0) {
    record.end(true);
    process.exit(0);
  }
  const flags = process.execArgv.filter((flag) => flag !== "--" && !(record.keepGoing && flag === "--test-bail"));
  if (isScript) flags.push("--test");
  const { error, signal, status } = spawnSync(process.execPath, [...flags, ...reporterFlags(), ...args], {
    stdio: "inherit",
    env: { ...process.env, RALPH_NODE_RECORD: record.path },
  });
  if (error) return;
  if (signal) process.kill(process.pid, signal);
  process.exit(status ?? 1);
};
