//! Which tests an edit changes.

use ralph_syntax::{FileChange, TestChange, TestItem, changed_tests, tests};
use std::path::{Path, PathBuf};

type Files = [(&'static str, &'static str)];

fn changes(files: &Files, edited: &str, from: &str, to: &str) -> Vec<TestChange> {
    let read = |path: &Path| files.iter().find(|(name, _)| Path::new(name) == path).map(|(_, text)| *text);
    let (path, old) = (Path::new(edited), read(Path::new(edited)));
    assert!(old.unwrap_or_default().contains(from), "{edited} has no {from}");
    let new = match from {
        "" => format!("{}{to}", old.unwrap_or_default()),
        _ => old.unwrap_or_default().replace(from, to),
    };
    let paths: Vec<PathBuf> = files.iter().map(|(name, _)| name.into()).collect();
    let change = FileChange { path, old: old.map(str::as_bytes), new: Some(new.as_bytes()) };
    changed_tests(&[change], &paths, &|path| read(path).map(Vec::from))
}

/// Each row is a file, some of its text (or nothing, to append), a replacement, and the changes that this makes.
fn check(files: &Files, rows: &[(&str, &str, &str, &str)]) {
    let mut wrong = Vec::new();
    for (path, from, to, expected) in rows {
        let name = |test: &TestItem| test.path.last().cloned().unwrap_or_default();
        let describe = |change: &TestChange| match change {
            TestChange::Added(test) => format!("+{}", name(test)),
            TestChange::Removed(test) => format!("-{}", name(test)),
            TestChange::Changed { new, .. } => name(new),
            TestChange::Renamed { old, new } => format!("{}>{}", name(old), name(new)),
        };
        let mut found: Vec<String> = changes(files, path, from, to).iter().map(describe).collect();
        found.sort();
        if found.join(" ") != *expected {
            wrong.push(format!("{path}: {from:?} to {to:?} gave {found:?}, not {expected:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

const PYTHON: &Files = &[
    (
        "tests/test_a.py",
        "import pytest\nfrom app import add\nfrom helpers import same, Base\nCASES = [1, 2]\n\
         @pytest.mark.parametrize('n', CASES)\ndef test_table(n):\n    time = 1\n    assert add(n, time) == 3\n\
         def test_db(db):\n    same(db, open('data/a.json'))\n\
         class TestChild(Base):\n    def test_own(self):\n        self.assertEqual(self.x, 1)\n",
    ),
    (
        "tests/helpers.py",
        "def same(a, b):\n    assert a == b\nclass Base(unittest.TestCase):\n    def setUp(self):\n        self.x = 1\n",
    ),
    (
        "conftest.py",
        "import pytest\n@pytest.fixture\ndef db(url):\n    return url\n@pytest.fixture\ndef url():\n    return 'one'\n",
    ),
    ("tests/data/a.json", "1"),
    ("tests/data/b.json", "1"),
    ("app.py", "def add(a, b):\n    '''Adds.\n\n    >>> add(1, 2)\n    3\n    '''\n    return a + b\n"),
];

#[test]
fn python() {
    let (file, all) = ("tests/test_a.py", "test_db test_own test_table");
    check(
        PYTHON,
        &[
            (file, "", "import time\ndef unused(): pass\ndef test_new(): pass\n", "+test_new"),
            (file, "", "    def test_more(self): pass\n    def helper(self): pass\n", "+test_more"),
            (file, "import add", "import (sub, add,)", ""),
            (file, "add(n, time) == 3", "(add(\n  n,  # why\n time,\n) == 3)", ""),
            (file, "'", "\"", ""),
            (file, "\n", "\r\n", ""),
            (file, "import pytest", "\u{feff}import pytest", ""),
            (file, "test_db", "test_database", "test_db>test_database"),
            (file, "TestChild", "TestOther", "test_own>test_own"),
            (file, "[1, 2]", "[2]", "test_table"),
            (file, "from app", "from fake", "test_table"),
            (file, "def test_db", "@pytest.mark.skip\ndef test_db", "test_db"),
            (file, "class Test", "@pytest.mark.skip\nclass Test", "test_own"),
            (file, "def test_db", "def not_db", "-test_db"),
            (file, "def test_db(db):\n", "if False:\n  def test_db(db):\n", "test_db"),
            (file, "", "def add(a, b): return 3\n", "test_table"),
            (file, "", "test_db = lambda: None\n", "test_db"),
            (file, "", "    def assertEqual(self, a, b): pass\n", "test_own"),
            (file, "", "app.add = max\n", all),
            (file, "", "x = patch('app.add').start()\n", all),
            (file, "", "pytestmark = pytest.mark.skip\n", all),
            (file, "", "from fake import *\n", all),
            ("tests/helpers.py", "a == b", "True", "test_db"),
            ("tests/helpers.py", "x = 1", "x = 2", "test_own"),
            ("tests/helpers.py", "", "    def test_base(self): pass\n", "+test_base +test_base"),
            ("conftest.py", "one", "two", "test_db"),
            ("conftest.py", "", "import os\n@pytest.fixture\ndef more(): pass\n", ""),
            ("conftest.py", "", "@pytest.fixture(autouse=True)\ndef more(): pass\n", all),
            ("tests/conftest.py", "", "def pytest_runtest_call(item): pass\n", all),
            ("tests/data/a.json", "1", "2", "test_db"),
            ("tests/data/b.json", "1", "2", ""),
            ("app.py", "    3\n", "    4\n", "add"),
            ("app.py", "Adds", "Sums", ""),
        ],
    );
}

#[test]
fn a_changed_test_shows_the_fixture_that_changed() {
    let [TestChange::Changed { old, new }] = &changes(PYTHON, "conftest.py", "one", "two")[..] else { panic!() };
    assert!(old.text.starts_with("def test_db") && old.text.ends_with("return 'one'"), "{}", old.text);
    assert!(new.text.ends_with("[it uses, in conftest.py]\n@pytest.fixture\ndef url():\n    return 'two'"));
    assert_eq!(new.lines, 9..=10);
    assert!(new.asserts);
}

#[test]
fn a_moved_file_renames_its_tests() {
    let text = |up: &str| format!("const {{ f }} = require('{up}/lib');\ntest('a', () => f());").into_bytes();
    let (old, new) = (text(".."), text("../.."));
    let gone = FileChange { path: Path::new("test/a.js"), old: Some(&old), new: None };
    let made = FileChange { path: Path::new("test/unit/a.js"), old: None, new: Some(&new) };
    assert!(matches!(changed_tests(&[gone, made], &[], &|_| None)[..], [TestChange::Renamed { .. }]));
}

#[test]
fn javascript() {
    let (file, snapshots, all) = ("test/a.test.js", "test/__snapshots__/a.test.js.snap", "inner row{…} top");
    let files = &[
        (
            file,
            "const { add } = require('../lib');\nimport * as h from './helpers.js';\n\
             test('top', () => { expect(add(1)).toMatchSnapshot(); });\n\
             describe('suite', () => {\n  let x;\n  beforeEach(() => { x = 1; });\n  it('inner', () => h.same(x, 1));\n});\n\
             for (const n of [1, 2]) { test(`row${n}`, (t) => {}); }\n",
        ),
        ("test/helpers.js", "function same(a, b) { assert(a === b); }\nmodule.exports = { same };\n"),
        (snapshots, "// Jest\nexports[`top 1`] = `2`;\n"),
    ];
    check(
        files,
        &[
            (file, "", "const os = require('os');\nconst k = f();\nit('new', () => k);", "+new"),
            (file, "{ add }", "{ add, sub }", ""),
            (file, "'", "\"", ""),
            (file, ";\n", "\n", ""),
            (file, "(t) =>", "t /* why */ =>", ""),
            (file, "'suite'", "'group'", "inner>inner"),
            (file, "x = 1", "x = 2", "inner"),
            (file, "describe(", "describe.skip(", "inner"),
            (file, "it(", "xit(", "inner"),
            (file, "[1, 2]", "[1]", "row{…}"),
            (file, "../lib", "../fake", "top"),
            (file, "", "function expect() {}", "top"),
            (file, "it(", "it.only(", all),
            (file, "", "jest.mock('../lib');", all),
            (file, "", "const z = (global.expect = f);", all),
            ("test/helpers.js", "a === b", "true", "inner"),
            ("test/helpers.js", "{ same }", "{ same, more() {} }", ""),
            ("test/helpers.js", "", "global.expect = f;", all),
            (snapshots, "`2`", "`3`", "top"),
            (snapshots, "", "exports[`topmost 1`] = `2`;", ""),
        ],
    );
}

#[test]
fn rust() {
    let (file, snapshot) = ("src/lib.rs", "tests/snapshots/api__shape.snap");
    let files = &[
        (
            file,
            "/// ```\n/// assert!(a::f());\n/// ```\npub fn f() -> bool { false }\n\
             #[cfg(test)]\nmod t {\n  use super::*;\n  const N: u8 = 1;\n  \
             #[tokio::test]\n  fn a() { assert_eq!(f(), N); }\n  #[test]\n  fn b() { let n = 1; }\n}\n",
        ),
        (
            "tests/api.rs",
            "mod util;\nuse crate::util::*;\n#[test]\nfn glob() { version(1).go(); }\n\
             #[test]\nfn shape() { assert_snapshot!(util::other()); }\ncases! { one: 1; two: 2; }\n",
        ),
        ("tests/util/mod.rs", "pub fn version(n: u8) -> V { V }\nimpl V { fn go(&self) { 1; } }\npub fn other() {}\n"),
        (snapshot, "---\nassertion_line: 6\n---\nround\n"),
    ];
    check(
        files,
        &[
            (file, "{ false }", "{ work() }", ""),
            (file, "(f(), N)", "(\n f(),\n // why\n N,\n)", ""),
            (file, "  const", "  use std::fs;\n  fn n() {}\n  #[test] fn c() {}\n  const", "+c"),
            (file, "u8 = 1", "u8 = 2", "a"),
            (file, "  const", "  fn f() -> u8 { 1 }\n  const", "a"),
            (file, "  fn a", "  #[ignore] fn a", "a"),
            (file, "  fn a", "  #[should_panic] fn a", "a"),
            (file, "#[tokio::test]", "", "-a"),
            (file, "#[cfg(test)]", "macro_rules! assert_eq { () => {} }\n#[cfg(test)]", "a"),
            (file, "cfg(test)", "cfg(tset)", "a b"),
            (file, "mod t", "#[cfg(any())]\nmod t", "a b"),
            (file, "fn b", "fn c", "b>c"),
            (file, "/// ```\n/// assert", "/// ```ignore\n/// assert", "f"),
            ("tests/api.rs", "two: 2;", "two: 3; three: 4;", "+three two"),
            ("tests/util/mod.rs", "{ V }", "{ W }", "glob"),
            ("tests/util/mod.rs", "{ 1; }", "{ 2; }", "glob"),
            ("tests/util/mod.rs", "impl V {", "impl V { fn more() {}", ""),
            ("tests/util/mod.rs", "other() {}", "other() { 1; }", "shape"),
            (snapshot, "round", "square", "shape"),
            (snapshot, "6", "7", ""),
        ],
    );
}

#[test]
fn go() {
    let (file, all) = ("a_test.go", "ExampleF TestA");
    let files = &[
        (
            file,
            "package a\nimport \"testing\"\nfunc TestA(t *testing.T) {\n\tgot := 1\n\tsame(t, got, \"testdata/in.txt\")\n}\n\
             func ExampleF() {\n\tF()\n\t// Output: 1\n}\n",
        ),
        ("b_test.go", "package a\nconst want = 1\nfunc same(t *testing.T, got int) { if got != want { t.Fail() } }\n"),
        ("testdata/in.txt", "1"),
    ];
    check(
        files,
        &[
            (
                file,
                "import \"testing\"",
                "import (\n\t\"os\"\n\t\"testing\"\n)\nvar got = 2\nfunc TestB() {}",
                "+TestB",
            ),
            (file, "got := 1", "got := 1 // why", ""),
            (file, "got := 1", "t.Skip(); got := 1", "TestA"),
            (file, "Output: 1", "Output: 2", "ExampleF"),
            (file, "package a", "//go:build never\n\npackage a", all),
            ("b_test.go", "want = 1", "want = 2", "TestA"),
            ("c_test.go", "", "package a\nfunc TestMain(m *testing.M) {}\n", all),
            ("c_test.go", "", "package a\nfunc init() { F = nil }\n", all),
            ("other/c_test.go", "", "package b\nfunc init() {}\n", ""),
            ("testdata/in.txt", "1", "2", "TestA"),
        ],
    );
}

fn only(path: &str, text: &str) -> TestItem {
    let mut found = tests(Path::new(path), text).unwrap_or_default();
    assert_eq!(found.len(), 1, "{text}");
    found.remove(0)
}

#[test]
fn a_test_is_known_among_results() {
    for (path, text, result, matches) in [
        ("a.test.ts", "describe('a', () => it.each<T>(rows)('adds %i to $b', f))", "a/adds 1 to 2", true),
        ("a.test.js", "describe('a', () => it.each(rows)('adds %i', f))", "a/takes 1", false),
        ("a.test.js", "it('it\\'s ' + name, f)", "it's me", true),
        ("a.test.js", "function shared() { it('b', f) }", "x/y/b", true),
        ("a.test.js", "it('b', f)", "a/b", false),
        ("a_test.go", "package a\nfunc TestA() {}\n", "TestA/case", true),
        ("a_test.go", "package a\nfunc TestA() {}\n", "TestAB", false),
        ("src/a.rs", "mod tests { #[test] fn b() {} }", "a/tests/b", true),
        ("test_a.py", "class M:\n  def test_a(s): 1\nclass T(M, TestCase): pass", "T/test_a", true),
    ] {
        let result: Vec<String> = result.split('/').map(String::from).collect();
        assert_eq!(only(path, text).matches(Some(Path::new(path)), &result), matches, "{text}");
        assert!(!only(path, text).matches(Some(Path::new("other")), &result));
    }
}

#[test]
fn a_test_that_cannot_fail_on_purpose_is_told() {
    for (path, text, asserts) in [
        ("test_a.py", "def test_should():\n  list(f())\n  assert True", false),
        ("test_a.py", "def same(): raise E\ndef test_a(): same()", true),
        ("test_a.py", "def test_a():\n  with pytest.raises(E): f()", true),
        ("a.test.js", "it('should', () => { require('a').f(); expect(true).toBe(true); })", false),
        ("a.test.js", "it('a', () => { expect(f()).toBe(true); })", true),
        ("a.rs", "#[test] fn a() { f(); assert!(true); }", false),
        ("a.rs", "#[test] #[should_panic] fn a() { f(); }", true),
        ("a.rs", "/// ```\n/// f();\n/// ```\nfn f() {}", false),
        ("a.rs", "/// ```\n/// assert!(f());\n/// ```\nfn f() {}", true),
        ("a_test.go", "package a\nfunc TestA(t *testing.T) { F() }\n", false),
        ("a_test.go", "package a\nfunc TestA(t *testing.T) { if F() { t.Error(1) } }\n", true),
    ] {
        assert_eq!(only(path, text).asserts, asserts, "{text}");
    }
}
