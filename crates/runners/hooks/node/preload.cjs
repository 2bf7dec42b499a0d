// Node requires this at every start in a recorded check. It loads a hook only if the program is a test runner.
"use strict";

function hookFor(script) {
  if (process.execArgv.includes("--test")) return "./node-test.cjs";
  if (/\/(jest|jest-cli|react-scripts|craco)\/(bin|scripts|dist\/scripts)\/[^/]+$/.test(script)) return "./jest.cjs";
  if (/\/vitest\/(vitest\.mjs|dist\/cli\.js)$/.test(script)) return "./vitest.cjs";
  if (/\/mocha\/(bin\/[^/]+|lib\/cli\/cli\.c?js)$/.test(script)) return "./mocha.cjs";
  return isTestScript(script) ? "./node-test.cjs" : undefined;
}

// `node test.js` runs the tests that the script declares with node:test.
function isTestScript(script) {
  if (process.argv.length !== 2 || process.env.NODE_TEST_CONTEXT || script.includes("/node_modules/")) return false;
  return /(from|require\(|import)\s*["']node:test["']/.test(require("node:fs").readFileSync(script, "utf8"));
}

if (process.env.RALPH_RECORD && require("node:worker_threads").isMainThread) {
  let script = process.argv[1] || "";
  try {
    script = require("node:fs").realpathSync(script);
  } catch {
    // The argument is no file, as with `node --test` and a glob.
  }
  try {
    const hook = hookFor(script);
    if (hook) require(hook).attach(script);
  } catch {
    // A runner too old or too new for the hook runs unrecorded.
  }
}
