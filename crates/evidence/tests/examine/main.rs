//! Examinations of real changes, with real test runners.

#[macro_use]
#[path = "../../../exec/tests/exec/skip.rs"]
mod skip;

mod copy;
mod existing_tests;
mod new_tests;
mod support;

const CODE: &str = "def add(a, b):\n    return a + b\n\ndef half(n):\n    return n // 2\n";
const MENDED: &str = "def add(a, b):\n    return a + b\n\ndef half(n):\n    return n / 2\n";
const TESTS: &str = "import calc\n\ndef test_add():\n    assert calc.add(1, 2) == 3\n";
const TEST_HALF: &str = "\ndef test_half():\n    assert calc.half(3) == 1.5\n";

fn python() -> support::Project {
    support::Project::new("pytest -q", &[("calc.py", CODE), ("test_calc.py", TESTS)])
}
