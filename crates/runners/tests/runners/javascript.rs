use crate::project::Project;

const CALC: &str = "exports.add = (a, b) => a + b;\nexports.crash = () => typo;\n";

const TESTS: &str = r#"
const assert = require("node:assert");
const calc = require("../calc.js");
describe("add", () => {
  it("is wrong", () => { console.log("ok 1 - is wrong"); assert.equal(calc.add(1, 1), 3); });
  it("twin", () => {});
  it("twin", () => assert.fail());
  it("lacks a name", () => calc.sub(1, 1));
  it("crashes", () => calc.crash());
  it.skip("waits", () => {});
});
"#;

const RESULTS: [&str; 6] = [
    "Failed test/calc.test.js > add > is wrong",
    "Failed test/calc.test.js > add > twin",
    "Passed test/calc.test.js > add > twin #2",
    "Missing test/calc.test.js > add > lacks a name",
    "Failed test/calc.test.js > add > crashes",
    "Skipped test/calc.test.js > add > waits",
];

/// What holds for every runner. `header` brings `describe` and `it` into a file.
fn behaves(script: &str, bail: &str, header: &str) {
    let package = format!(r#"{{"scripts": {{"test": "test -e lint && NODE_OPTIONS=--no-deprecation {script}"}}}}"#);
    let tests = format!("{header}{TESTS}");
    let files = [("package.json", &*package), ("calc.js", CALC), ("test/calc.test.js", &*tests), ("lint", "")];
    let project = Project::new(&files).with_node_modules();
    let ran = project.run("npm test");
    ran.assert(&RESULTS).ends(project.unrecorded(script).code, true);
    assert_eq!(ran.place("twin #2"), "test/calc.test.js add,twin");
    assert_eq!(project.files().len(), files.len());

    let copy = Project::new(&files[..3]).with_node_modules();
    copy.write("calc.js", &format!("{CALC}exports.sub = () => {{}};"));
    let mut mended = RESULTS;
    mended[3] = "Passed test/calc.test.js > add > lacks a name";
    copy.replay(&ran).assert(&mended);

    project.write("test/a.test.js", &format!("{header}require('../absent.js');"));
    project.write("test/b.test.js", &format!("{header}describe('b', () => {{ throw new Error('no'); }});"));
    project.write("test/other.test.js", &format!("{header}it('is not selected', () => {{}});"));
    let selected = ["test/a.test.js", "test/b.test.js", "test/calc.test.js", "test/absent.test.js"];
    let ran = project.run_only(&format!("{script} {bail}"), &selected, &[]);
    ran.assert(&[&RESULTS[..], &["Lacking test/a.test.js", "Broken test/b.test.js"]].concat());
    assert!(ran.code != 0 && ran.results.complete, "{}", ran.output);
    project.run_only(script, &["test/absent.test.js"], &[]).assert(&[]).ends(0, true);
}

#[test]
fn jest_reports_each_test() {
    needs!("jest");
    behaves("jest", "--bail", "");
}

#[test]
fn vitest_reports_each_test() {
    needs!("vitest");
    behaves("vitest run --globals", "--bail 1", "");
}

#[test]
fn mocha_reports_each_test() {
    needs!("mocha");
    behaves("mocha", "--bail", "");
}

#[test]
fn node_reports_each_test() {
    // The project links to the packages that are installed with Jest.
    needs!("npm", "jest");
    behaves("node --test", "", "const { describe, it } = require('node:test');");
}

#[test]
fn the_projects_reporters_and_node_options_stay() {
    needs!("jest", "vitest", "mocha");
    let test = "it('a', () => { if (!process.env.MINE) throw new Error(); });";
    let mut project = Project::new(&[
        ("package.json", r#"{"jest": {"reporters": ["./jest.js"], "roots": ["test"]}, "mocha": {"reporter": "tap"}}"#),
        ("jest.js", "module.exports = class { onRunComplete() { console.log('my reporter'); } };"),
        ("vitest.config.mjs", "export default { test: { globals: true, reporters: [{ onTestRunEnd() { console.log('my reporter'); } }] } };"),
        ("mine.js", "process.env.MINE = 1;"),
        ("test/a.test.js", test),
        ("node.js", &format!("const {{ it }} = require('node:test'); {test}")),
    ])
    .with_node_modules();
    project.env.push(("NODE_OPTIONS".into(), "--require ./mine.js".into()));
    for command in ["jest", "vitest run"] {
        let ran = project.run(command);
        ran.assert(&["Passed test/a.test.js > a"]).ends(0, true);
        assert_eq!(ran.output.trim(), "my reporter");
    }
    for command in ["mocha", "mocha --parallel --jobs 2", "mocha --no-warnings"] {
        project.run(command).assert(&["Passed test/a.test.js > a"]).ends(0, true).prints("ok 1 a");
    }
    for command in ["node --test node.js", "node --test --test-reporter=spec node.js"] {
        let ran = project.run(command);
        ran.assert(&["Passed node.js > a"]).ends(0, true);
        assert_eq!(ran.words(), project.unrecorded(command).words());
    }
    project.run("node --conditions development node.js").assert(&["Passed node.js > a"]).ends(0, true);
}

#[test]
fn a_hook_that_throws_fails_its_tests_and_expected_failures_are_skipped() {
    needs!("jest", "vitest", "mocha");
    let suite = |before: &str| format!("describe('s', () => {{ {before}(() => absent()); it('a', () => {{}}); }});");
    let runs = [
        ("jest", suite("beforeAll") + "it.failing('b', () => { throw 1; });"),
        ("vitest run --globals", suite("beforeAll") + "it.fails('b', () => { throw 1; });"),
        ("mocha", suite("before") + "it('b');"),
        (
            "node --test",
            "const { describe, it, before } = require('node:test');".to_owned()
                + &suite("before")
                + "it.todo('b', () => { throw 1; });",
        ),
    ];
    for (command, test) in runs {
        let project = Project::new(&[("package.json", "{}"), ("test/a.test.js", &test)]).with_node_modules();
        project.run(command).assert(&["Missing test/a.test.js > s > a", "Skipped test/a.test.js > b"]);
    }
}

#[test]
fn an_export_that_a_module_lacks_is_missing() {
    needs!("mocha");
    let test = "import 'node:test'; import { sub } from '../calc.mjs';";
    let project = Project::new(&[("calc.mjs", "export const add = 1;"), ("test/a.test.mjs", test)]);
    for command in ["node --test", "mocha"] {
        project.run(command).assert(&["Lacking test/a.test.mjs"]);
    }
}
