// The record of one run of a JavaScript test runner: a file with a JSON event on each line.
"use strict";

// Mocha's tests share this process and may replace any of these.
const { existsSync, openSync, readFileSync, writeSync } = require("node:fs");
const { join, resolve } = require("node:path");
const { stringify } = JSON;

const started = {
  dir: process.cwd(),
  args: [process.execPath, ...process.execArgv, ...process.argv.slice(1)],
  env: { ...process.env },
};

class Record {
  constructor(descriptor) {
    this.descriptor = descriptor;
  }

  // Takes the variable out of the environment, so that a runner that a test starts is not recorded.
  static start(runner) {
    const folder = process.env.RALPH_RECORD;
    delete process.env.RALPH_RECORD;
    try {
      const request = JSON.parse(readFileSync(join(folder, "request.json"), "utf8"));
      const path = join(folder, `${Date.now()}000000-${process.pid}.jsonl`);
      const record = new Record(openSync(path, "a"));
      record.path = path;
      record.keepGoing = request.keep_going;
      record.files = request.files && request.files.filter((file) => /\.[cm]?[jt]sx?$/.test(file) && existsSync(file));
      record.write({ event: "start", runner, ...started });
      return record;
    } catch {
      return undefined;
    }
  }

  write(event) {
    try {
      writeSync(this.descriptor, `${stringify(event, (_, value) => value?.toWellFormed?.() ?? value)}\n`);
    } catch {
      // A full disk must not fail the check.
    }
  }

  // `project` tells apart the runs of one file under several configurations.
  test({ file, path, status, error, project }) {
    const name = (project ? [`[${project}]`, ...path] : path).join(" > ");
    this.write({ event: "test", file, name, path, status, error: status === "failed" ? describe(error) : null });
  }

  unloaded(file, error) {
    this.write({ event: "unloaded", file, error: describe(error) });
  }

  end(complete) {
    this.write({ event: "end", complete });
  }
}

// The error's text, and the file whose code threw it.
function describe(error) {
  const stack = String(typeof error === "string" ? error : (error?.stack ?? ""));
  const text = error?.message ? `${error.name ?? "Error"}: ${error.message}` : stack.split(/\n\s+at /)[0];
  const origin = /\n\s+at (?:.*? \()?(?:file:\/\/)?(.+?):\d+:\d+/.exec(stack)?.[1];
  const plain = require("node:util").stripVTControlCharacters?.(text) ?? text;
  const isFile = origin && !/^node:|^</.test(origin);
  const file = isFile ? resolve(started.dir, origin.replaceAll("%20", " ")) : "";
  return { message: plain.trim().slice(0, 4000), origin: file };
}

module.exports = { Record };
