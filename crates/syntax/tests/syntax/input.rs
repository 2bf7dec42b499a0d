//! Paths, and texts that are not what their names say.

use ralph_syntax::{FileChange, Role, changed_tests, graft, hunks, role, stubs, tests};
use std::path::Path;

#[test]
fn a_path_tells_a_files_role() {
    for (expected, paths) in [
        (Role::Test, "toolz/tests/test_a.py a_test.go src/a.spec.tsx test/a.js tests/api.rs src/a/tests.rs test.sh"),
        (
            Role::Support,
            "conftest.py tests/util/mod.rs tests/fixtures/pm testdata/a.go src/snapshots/a.snap test/helpers.js",
        ),
        (Role::Code, "src/spec.rs src/test_names.rs api/spec/load.py contest.py latest.js run.sh"),
        (Role::Other, "README.md tests/README.md package.json jest.config.js"),
    ] {
        paths.split(' ').for_each(|path| assert_eq!(role(Path::new(path)), expected, "{path}"));
    }
}

#[test]
fn a_file_that_cannot_be_read_has_no_list_of_tests() {
    for text in ["def test_a(:\n", "\0", &"x = 1\n".repeat(1 << 20)] {
        assert_eq!(tests(Path::new("test_a.py"), text), None);
    }
    assert_eq!(tests(Path::new("test.sh"), "true"), None);
}

#[test]
fn text_that_is_cut_anywhere_or_nested_deeply_gets_an_answer() {
    for (path, text, opening) in [
        (
            "test_a.py",
            "\u{feff}from . import é\r\nclass T(T):\r\n  @a\r\n  def test_é(s):\r\n    '>>> é'\r\n    s.a = 1",
            "[",
        ),
        (
            "a.test.ts",
            "\u{feff}import a from './é';\r\ndescribe(`é${a}`, () => { it.each([1])('%é', (a = 1) => a) })",
            "describe('a', () => {",
        ),
        (
            "tests/a.rs",
            "\u{feff}use a::{b, *};\r\n/// ```é\r\nmod m { #[test] fn é() -> S { a!(é,) } struct S(S); b! { c; } }",
            "mod m {",
        ),
        ("a_test.go", "\u{feff}package a\r\nimport \"é\"\r\nfunc (r *R) É() int { a := 1 }\r\nfunc TestA() {}", "("),
    ] {
        let path = Path::new(path);
        let deep = opening.repeat(500)
            + &opening
                .replace("describe('a', () => {", "})")
                .replace("mod m {", "}")
                .replace('[', "]")
                .replace('(', ")")
                .repeat(500);
        for cut in text.char_indices().map(|(at, _)| &text[..at]).chain([deep.as_str()]) {
            let change = FileChange { path, old: Some(cut.as_bytes()), new: Some(cut.as_bytes()) };
            assert_eq!(changed_tests(&[change], &[], &|_| None), []);
            assert_eq!(graft(path, cut, cut), cut);
            assert_eq!(stubs(path, Some(cut), cut), None);
            for (old, new) in [(cut, text), (text, cut)] {
                assert!(hunks(path, old, new).iter().all(|hunk| 1 <= hunk.start && hunk.start <= hunk.end));
            }
        }
    }
}
