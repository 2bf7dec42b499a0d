// Listens to Mocha's runner, beside whichever reporter the project chose.
"use strict";

const { existsSync, realpathSync } = require("node:fs");
const Module = require("node:module");
const { resolve } = require("node:path");
const { Record } = require("./record.cjs");

function testsOf(suite) {
  return [...(suite.tests ?? []), ...(suite.suites ?? []).flatMap(testsOf)];
}

function listen(runner, record, root) {
  // A test can fail after it has passed, so nothing is written until the end.
  const outcomes = new Map();
  const keyOf = (test) => test.id ?? test.__mocha_id__ ?? test;
  const note = (test, status, error) => {
    const key = keyOf(test.retriedTest?.() ?? test);
    if (outcomes.get(key)?.status === "failed") return;
    outcomes.set(key, { file: test.file && resolve(root, test.file), path: test.titlePath(), status, error });
  };
  runner.on("pass", (test) => note(test, "passed"));
  runner.on("pending", (test) => note(test, "skipped"));
  runner.on("fail", (runnable, error) => {
    if (runnable.type !== "hook") return note(runnable, "failed", error);
    // A hook that fails keeps the rest of its suite from running.
    const rest = testsOf(runnable.parent).filter((test) => !test.state && !test.pending);
    for (const test of rest.length > 0 ? rest : [runnable]) note(test, "failed", error);
  });
  runner.once("end", () => {
    for (const outcome of outcomes.values()) record.test(outcome);
    const bailed = runner.failures > 0 && runner.suite.bail() && (runner.total === 0 || outcomes.size < runner.total);
    record.end(!bailed);
  });
}

function patch(Mocha) {
  const { loadFilesAsync, parallelMode, run } = Mocha.prototype;
  const root = process.cwd();
  let owner;
  let record;
  let unloaded = 0;
  // The first instance is the command's. Any other belongs to a test.
  const recordOf = (mocha) => {
    if (!owner) [owner, record] = [mocha, Record.start("mocha")];
    return mocha === owner ? record : undefined;
  };

  Mocha.prototype.parallelMode = function (...args) {
    // In parallel, one file that does not load would end the run.
    const keepGoing = existsSync(`${process.env.RALPH_RECORD}/keep-going`);
    return keepGoing ? this : parallelMode.apply(this, args);
  };

  Mocha.prototype.loadFilesAsync = async function (...args) {
    if (!recordOf(this)) return loadFilesAsync.apply(this, args);
    // The files of `--file` set the others up.
    const setup = (this.options.file ?? []).map((file) => resolve(file));
    const isWanted = (file) => setup.includes(resolve(file)) || record.files.includes(realpathSync(file));
    const files = record.files ? this.files.filter(isWanted) : this.files;
    this.lazyLoadFiles(true);
    for (const file of files) {
      this.files = [file];
      const [tests, suites] = [this.suite.tests.length, this.suite.suites.length];
      try {
        await loadFilesAsync.apply(this, args);
      } catch (error) {
        record.unloaded(resolve(file), error);
        if (!record.keepGoing) throw error;
        console.error(error);
        unloaded += 1;
        [this.suite.tests.length, this.suite.suites.length] = [tests, suites];
        // The interface keeps a stack of open suites, which a throw inside `describe` leaves unbalanced.
        this.suite.removeAllListeners("pre-require");
        this.ui(this.options.ui);
      }
    }
    this.files = files;
  };

  Mocha.prototype.run = function (done) {
    if (!recordOf(this)) return run.call(this, done);
    if (record.keepGoing) for (const suite of suitesOf(this.suite)) suite.bail(false);
    const runner = run.call(this, (failures) => done?.(failures + unloaded));
    listen(runner, record, root);
    return runner;
  };
}

function suitesOf(suite) {
  return [suite, ...suite.suites.flatMap(suitesOf)];
}

exports.attach = (script) => {
  const exported = Module.createRequire(script)(script.replace(/\/(bin|lib\/cli)\/[^/]+$/, ""));
  patch(exported.default ?? exported);
};
