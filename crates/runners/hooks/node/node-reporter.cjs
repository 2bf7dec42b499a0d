// A reporter for `node --test`. It yields no text, and writes to the record that node-test.cjs began.
"use strict";

const { existsSync, openSync, readFileSync } = require("node:fs");
const { resolve } = require("node:path");
const { fileURLToPath } = require("node:url");
const { Record } = require("./record.cjs");

const pathOf = (file) => file && (file.startsWith("file:") ? fileURLToPath(file) : resolve(file));

// Node reports a file as a test of its own when the file has none, or when its process fails.
function reportFile(record, { file, passed, hasTests, stderr }) {
  const error = /^\w*Error\b[^]*/m.exec(stderr)?.[0] ?? stderr;
  const isPlainScript = existsSync(file) && !readFileSync(file, "utf8").includes("node:test");
  if (isPlainScript && !hasTests) record.test({ file, path: [], status: passed ? "passed" : "failed", error });
  else if (!passed && !hasTests) record.unloaded(file, error);
}

async function report(events) {
  const record = new Record(openSync(process.env.RALPH_NODE_RECORD, "a"));
  const stderr = new Map();
  const withTests = new Set();
  const titles = [];
  // The tests of a suite whose hook threw are reported before the suite, which alone has the error.
  const cancelled = [];
  let complete = true;
  for await (const { type, data } of events) {
    const file = pathOf(data?.file);
    if (type === "test:stderr") stderr.set(file, ((stderr.get(file) ?? "") + data.message).slice(-8000));
    if (type === "test:start") titles.splice(data.nesting, Infinity, data.name);
    if (type !== "test:pass" && type !== "test:fail") continue;
    const passed = type === "test:pass";
    if (data.nesting === 0 && resolve(data.name) === file) {
      reportFile(record, { file, passed, hasTests: withTests.has(file), stderr: stderr.get(file) ?? "" });
      complete &&= passed || !withTests.has(file);
      continue;
    }
    withTests.add(file);
    const error = data.details?.error;
    if (error?.failureType === "hookFailed" || data.nesting === 0) {
      for (const test of cancelled.splice(0)) record.test({ ...test, error: error?.cause ?? test.error });
    }
    if (data.details?.type === "suite") {
      // A `describe` that throws while it is read leaves its tests undefined.
      if (error?.failureType === "testCodeFailure") record.unloaded(file, error.cause ?? error);
      continue;
    }
    const marked = [data.skip, data.todo, data.expectFailure].some((mark) => mark !== undefined && mark !== false);
    const status = marked ? "skipped" : passed ? "passed" : "failed";
    const test = { file, path: [...titles.slice(0, data.nesting), data.name], status, error: error?.cause ?? error };
    if (error?.failureType === "cancelledByParent" && data.nesting > 0) cancelled.push(test);
    else record.test(test);
  }
  record.end(complete);
}

module.exports = async function* (events) {
  await report(events);
  yield "";
};
