// Joins Jest's reporters once its configuration has been read. A `--reporters` flag would replace the project's.
"use strict";

const Module = require("node:module");
const { Record } = require("./record.cjs");

let record;

// This file is also the reporter that Jest loads.
class Reporter {
  onRunComplete(contexts, run) {
    report(run);
  }
}

function report(run) {
  for (const { testFilePath: file, testExecError, testResults, displayName, failureMessage } of run.testResults) {
    if (testExecError && testResults.length === 0) {
      record.unloaded(file, testExecError.message ? testExecError : failureMessage);
    }
    for (const test of testResults) {
      const status = test.failing && test.status === "passed" ? "skipped" : test.status;
      record.test({
        file,
        path: [...test.ancestorTitles, test.title],
        status: ["passed", "failed"].includes(status) ? status : "skipped",
        error: test.failureMessages[0],
        project: displayName?.name,
      });
    }
  }
  record.end(!run.wasInterrupted && run.testResults.length >= run.numTotalTestSuites);
}

function select(argv) {
  if (record.files.length === 0) {
    record.end(true);
    process.exit(0);
  }
  // A few files cannot meet a threshold of coverage.
  const flags = { runTestsByPath: true, passWithNoTests: true, coverage: false, collectCoverage: false };
  return { ...argv, ...flags, _: record.files, testPathPattern: undefined, testPathPatterns: undefined };
}

function withReporter(globalConfig, requireFromJest) {
  const config = { ...globalConfig, bail: record.keepGoing ? 0 : globalConfig.bail };
  if (config.reporters) return Object.freeze({ ...config, reporters: [...config.reporters, [__filename, {}]] });
  // Jest chooses its default reporters by the environment, and the summary is always among them.
  const summary = requireFromJest("@jest/reporters").SummaryReporter.prototype;
  const { onRunComplete } = summary;
  summary.onRunComplete = function (contexts, run) {
    summary.onRunComplete = onRunComplete;
    report(run);
    return onRunComplete.call(this, contexts, run);
  };
  return Object.freeze(config);
}

Reporter.attach = () => {
  const load = Module._load;
  Module._load = function (request, parent, ...rest) {
    const exports = load.call(this, request, parent, ...rest);
    if (request !== "jest-config" || !/@jest\/core\//.test(parent?.filename)) return exports;
    const readConfigs = async (argv, ...more) => {
      if (record || !(record = Record.start("jest"))) return exports.readConfigs(argv, ...more);
      Module._load = load;
      const configs = await exports.readConfigs(record.files ? select(argv) : argv, ...more);
      return { ...configs, globalConfig: withReporter(configs.globalConfig, Module.createRequire(parent.filename)) };
    };
    return { ...exports, __esModule: true, readConfigs };
  };
};

module.exports = Reporter;
