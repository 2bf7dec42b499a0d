// Joins Vitest's reporters as they start. A `--reporter` flag would replace the project's.
"use strict";

const { readFileSync } = require("node:fs");
const Module = require("node:module");
const { pathToFileURL } = require("node:url");
const { Record } = require("./record.cjs");

class Reporter {
  constructor(vitest, record) {
    this.vitest = vitest;
    this.record = record;
    this.complete = true;
  }

  // Vitest calls one or both of these, by its version.
  onTestRunEnd(modules, errors, reason) {
    this.complete &&= reason !== "interrupted";
    this.onFinished();
  }

  onFinished() {
    if (this.finished) return;
    this.finished = true;
    for (const file of this.vitest.state.getFiles()) {
      const error = file.result?.errors?.[0];
      if (error && file.tasks.length === 0) this.record.unloaded(file.filepath, error);
      this.report(file, file.tasks, [], error);
    }
    this.record.end(this.complete && !this.vitest.isCancelling);
  }

  // Vitest skips the tests of a suite whose `beforeAll` threw. Here they fail with that error.
  report(file, tasks, parents, suiteError) {
    for (const task of tasks) {
      const path = [...parents, task.name];
      const error = task.result?.errors?.[0] ?? suiteError;
      const state = task.result?.state;
      if (task.tasks) {
        this.report(file, task.tasks, path, error);
        continue;
      }
      const marked = task.mode === "skip" || task.mode === "todo";
      let status = "skipped";
      if (state === "fail" || (suiteError && (!marked || state === "skip"))) status = "failed";
      else if (state === "pass" && !task.fails) status = "passed";
      else if (!marked && state !== "pass" && state !== "skip") {
        this.complete = false;
        continue;
      }
      this.record.test({ file: file.filepath, path, status, error, project: file.projectName });
    }
  }
}

function join(vitest) {
  const record = vitest && process.env.RALPH_RECORD && Record.start("vitest");
  if (!record) return;
  vitest.reporters.push(new Reporter(vitest, record));
  for (const { config } of [vitest, ...vitest.projects]) {
    if (record.keepGoing) config.bail = 0;
    if (record.files) config.passWithNoTests = true;
  }
  if (!record.files) return;
  const [owner, method] = vitest.specifications?.getRelevantTestSpecifications
    ? [vitest.specifications, "getRelevantTestSpecifications"]
    : [vitest, "filterTestsBySource"];
  const find = owner[method].bind(owner);
  const isSelected = (specification) => record.files.includes(specification.moduleId ?? specification[1]);
  owner[method] = async (...args) => (await find(...args)).filter(isSelected);
}

function joinBefore(prototype, method, vitestOf) {
  const original = prototype[method];
  prototype[method] = function (...args) {
    try {
      join(vitestOf(this, args));
    } catch {
      // A runner too old or too new for the hook runs unrecorded.
    }
    return original?.apply(this, args);
  };
}

// Vitest does not export its main class, so that is taken from the part of its bundle that `vitest/node` imports.
async function patch(script) {
  const entry = new URL(script.endsWith(".mjs") ? "dist/node.js" : "node.js", pathToFileURL(script));
  const [, part] = /from '([^']*\/cli-api[^']*)'/.exec(readFileSync(entry, "utf8"));
  const Vitest = Object.values(await import(new URL(part, entry))).find((value) => value?.name === "Vitest");
  if (Vitest) return joinBefore(Vitest.prototype, "report", (vitest, [event]) => event === "onInit" && vitest);
  // In older versions, the instance can be had only from a built-in reporter.
  for (const reporter of Object.values((await import(new URL("reporters.js", entry))).ReportersMap)) {
    joinBefore(reporter.prototype, "onInit", (_, [vitest]) => vitest);
  }
}

// Vitest is made of ES modules, which cannot be required, so the program waits until they have been imported.
exports.attach = (script) => {
  const { runMain } = Module;
  Module.runMain = (...args) => {
    const run = () => runMain(...args);
    patch(script).then(run, run);
  };
};
