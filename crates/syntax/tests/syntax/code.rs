//! Stubs, grafts and hunks. Stubs go through the real compiler or interpreter.

use ralph_syntax::{graft, hunks, stubs};
use std::{fs, path::Path, process::Command};

/// Stubs `code` as a new file, adds `main`, and runs `script` beside it.
fn run_stubbed(name: &str, code: &str, main: &str, script: &str) -> std::io::Result<()> {
    let folder = tempfile::tempdir()?;
    let text = stubs(Path::new(name), None, code).unwrap_or_default() + main;
    fs::write(folder.path().join(name), &text)?;
    let output = Command::new("sh").args(["-c", script]).current_dir(&folder).output()?;
    assert!(output.status.success(), "{text}\n{}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

#[test]
fn rust_stubs_compile_without_warnings() {
    let code = "#![deny(warnings)]\nuse std::{collections::HashMap, fmt, fs::File, io};\n\
        pub struct P { x: u8, name: String }\npub enum E { A(u8), B }\n\
        impl Default for P { fn default() -> Self { Self::new(9) } }\n\
        impl P {\n  pub fn new(x: u8) -> Self { P { x, name: x.to_string() } }\n  \
        pub fn set(&mut self, x: u8) -> &mut Self { self.x = x; self }\n  pub fn name(&self) -> &str { &self.name }\n}\n\
        impl fmt::Display for P { fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result { f.write_str(\"p\") } }\n\
        pub const fn kind() -> (E, bool) { (E::B, true) }\n\
        pub fn map() -> io::Result<HashMap<u8, u8>> { Ok(HashMap::from([(1, 2)])) }\n\
        pub fn open() -> io::Result<File> { File::open(\"a.rs\") }\n\
        pub fn each(to: u8) -> impl Iterator<Item = u8> { 0..to }\n\
        pub fn boxed() -> Box<dyn Iterator<Item = u8>> { Box::new(0..3) }\n\
        pub fn same<T>(value: T) -> T { value }\npub async fn later() -> Option<u8> { Some(1) }\n";
    let main = "fn main() { let mut p = P::default(); assert_eq!(p.set(1).x, 0); assert_eq!(p.to_string(), p.name());\
        assert!(matches!(kind(), (E::A(0), false))); assert!(map().unwrap().is_empty() && open().is_ok());\
        assert_eq!(each(3).chain(boxed()).count(), 0); }";
    run_stubbed("a.rs", code, main, "rustc --edition 2021 a.rs && ./a").unwrap();
}

#[test]
fn python_stubs_do_not_throw() {
    let code = "import asyncio, contextlib\ndef wrap(f): return lambda: f()\n@wrap\ndef n() -> int:\n    'Doc.'\n    return 4\n\
        def each():\n    yield 1\nasync def later(): return [1]\n@contextlib.contextmanager\ndef held():\n    yield 1\n\
        class A:\n    def __init__(self):\n        self.all = [1]\n    def __len__(self): return 3\n    \
        def __iter__(self): return self\n    def __next__(self): return 1\n    @property\n    def p(self): return 'p'\n";
    let main = "with held() as h: seen = [h, n(), n.__doc__, list(each()), asyncio.run(later()), A().all, list(A()), A().p]\n\
        assert seen == [None, 0, 'Doc.', [], [], [], [], ''], seen";
    run_stubbed("a.py", code, main, "python3 a.py").unwrap();
}

#[test]
fn javascript_stubs_do_not_throw() {
    let code = "class A extends Map { constructor(n) { const all = [n]; super(); this.all = [all]; }\n\
        get p() { return 'p'; } add() { this.all.push(1); return this; } *each() { yield 1; } }\n\
        const twice = (n) => n * 2;\nconst m = (function () { function f() { return true; } return { f }; })();\n";
    let main = "const a = new A(1); require('assert').deepStrictEqual(\
        [a.add().all, a.p, [...a.each()], twice(1), m.f()], [[], '', [], undefined, false]);";
    run_stubbed("a.cjs", code, main, "node a.cjs").unwrap();
}

#[test]
fn only_changed_functions_are_stubbed() {
    for (path, old, new, expected) in [
        ("a.py", "def f(): return g(1)\n", "def f():\n    return g( 1 )  # why\n", None),
        (
            "a.py",
            "class A:\n    def __init__(s):\n        s.a = 1\n",
            "class A:\n    def __init__(s, b):\n        s.a = b\n",
            Some("class A:\n    def __init__(s, b):\n        s.a = 1\n"),
        ),
        (
            "a.ts",
            "const f = () => 1;",
            "const f = () => 1; function g(n: T): Promise<T[]> { return h(n); }",
            Some(
                "// @ts-nocheck\nconst f = () => 1; function g(n: T): Promise<T[]> { return Promise.resolve([]) as any; }",
            ),
        ),
        (
            "a.go",
            "package a\nfunc F() {}\n",
            "package a\nfunc F() {}\nfunc G(url string) (url.URL, error) { return H() }\n",
            Some(
                "package a\nfunc F() {}\nfunc G(url string) (_ url.URL, _ error) { if true { return };  return H() }\n",
            ),
        ),
        ("a.rs", "", "#[cfg(test)]\nmod tests { fn helper() -> u8 { 1 } }", None),
    ] {
        assert_eq!(stubs(Path::new(path), Some(old), new).as_deref(), expected);
    }
}

#[test]
fn a_graft_has_one_versions_code_and_the_others_tests() {
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let module = |body: &str| format!("#[cfg(test)]\nmod tests {{ {body} }}");
    let (old, new) = (format!("fn f() {{ 1 }}\n{}", module("old")), format!("fn f() {{ 2 }}\n{}", module("new")));
    for (path, code, tests, expected) in [
        ("a.rs", &*old, &*new, &*format!("fn f() {{ 1 }} {}", module("new"))),
        ("a.rs", "", &new, &module("new")),
        ("a.rs", &old, "", "fn f() { 1 }"),
        ("a.rs", "mod m { fn f() {} }", "mod m { #[test] fn t() {} }", "mod m { fn f() {} #[test] fn t() {} }"),
        ("a.rs", "fn f() { 1 }", "/// ```\n/// f()\n/// ```\nfn f() { 2 }", "/// ``` /// f() /// ``` fn f() { 1 }"),
        ("a.py", "def f():\n  return 1", "def f():\n  '>>> f()'\n  return 2", "def f(): '>>> f()' return 1"),
        ("a.go", "package a", "package b", "package a"),
    ] {
        assert_eq!(words(&graft(Path::new(path), code, tests)), words(expected));
    }
}

#[test]
fn each_hunk_is_undone_alone() {
    let old = "import a\ndef f(x):\n    y = 1\n    g(x, y)\n    h()\n    z = 1\n    return y\n";
    let new = "import a, b\ndef f(x):\n    # why\n    y = 2\n    g(x, y)\n    z = 1\n    return (\n        y\n    )\n\
        def k():\n    return b.c\n";
    let found: Vec<_> =
        hunks(Path::new("a.py"), old, new).into_iter().map(|it| (it.start, it.end, it.undone)).collect();
    let expected = [
        (4, 4, new.replace("y = 2", "y = 1")),
        (5, 5, new.replace("    z", "    h()\n    z")),
        (10, 11, new.replace("b.c", "None")),
    ];
    assert_eq!(found, expected);
}

#[test]
fn the_two_ends_of_a_block_are_one_hunk_and_inline_tests_are_none() {
    let old = "fn f() {\n    a();\n    b();\n}\n";
    let code = "fn f() {\n    if c {\n    a();\n    }\n    b();\n}\n";
    let test = "#[test]\nfn t() {}\n";
    let found = hunks(Path::new("a.rs"), old, &format!("{code}{test}"));
    assert_eq!(
        found.iter().map(|it| (it.start, it.end, &*it.undone)).collect::<Vec<_>>(),
        [(2, 4, &*format!("{old}{test}"))]
    );
}
