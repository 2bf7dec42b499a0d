//! Tells an error that only says that a name, a module or a signature is missing from any other.
//!
//! A test that is red for such a reason has shown nothing yet, so a doubtful case counts as missing.

use std::path::Path;

fn mentions(message: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| message.contains(phrase))
}

/// Whether a file of the project is neither a test, a test's helper nor a dependency.
pub fn is_code_under_test(file: &Path) -> bool {
    let words = ["test", "spec", "fixture", "helper", "support", "mock", "node_modules", "site-packages"];
    !mentions(&file.to_string_lossy().to_lowercase(), &words)
}

/// `in_code` is whether the code under test raised the exception itself. A name that it misses is a real crash.
pub fn in_python(kind: &str, message: &str, in_code: bool) -> bool {
    const SIGNATURE: &[&str] = &[
        "unexpected keyword argument",
        "positional argument",
        "keyword-only argument",
        "positional-only argument",
        "multiple values for argument",
        "takes no arguments",
        "takes no keyword arguments",
    ];
    const OPERATION: &[&str] = &["object is not", "object does not support", "has no len()", "unsupported operand"];
    match kind {
        "ImportError" | "ModuleNotFoundError" | "FixtureLookupError" => true,
        "NameError" => !in_code,
        "AttributeError" => !in_code && !message.starts_with("'NoneType' object"),
        "TypeError" => {
            mentions(message, SIGNATURE) || (!in_code && mentions(message, OPERATION) && !message.contains("NoneType"))
        }
        "AssertionError" => mentions(message, &["False = hasattr(", "has no attribute"]),
        _ => false,
    }
}

pub fn in_javascript(message: &str, in_code: bool) -> bool {
    const MODULE: &[&str] = &[
        "Cannot find module",
        "Cannot find package",
        "Could not locate module",
        "ERR_MODULE_NOT_FOUND",
        "ERR_PACKAGE_PATH_NOT_EXPORTED",
        "does not provide an export named",
        "SyntaxError: Named export",
        "Failed to resolve import",
        "Failed to load url",
    ];
    const TYPESCRIPT: &[&str] =
        &["TS2304", "TS2305", "TS2307", "TS2339", "TS2345", "TS2353", "TS2551", "TS2552", "TS2554", "TS2614", "TS2724"];
    const NAME: &[&str] = &[
        "is not a function",
        "is not a constructor",
        "is not defined",
        "is not iterable",
        "Class extends value undefined",
        "Cannot read properties of undefined",
        "Cannot destructure property",
        "Right-hand side of 'instanceof'",
        "does not exist in the provided object",
        "Cannot stub non-existent",
        "toBeDefined()",
        "expected undefined to be defined",
    ];
    let asks_for_a_function =
        mentions(message, &["'function'", "\"function\""]) && mentions(message, &["'undefined'", "\"undefined\""]);
    mentions(message, MODULE)
        || mentions(message, TYPESCRIPT)
        || (!in_code && mentions(message, NAME))
        || asks_for_a_function
}

/// `code` is the compiler's, such as E0425. A mismatch of types is how a changed signature shows.
pub fn in_rust(code: Option<&str>, message: &str) -> bool {
    const NAME: [u16; 24] = [
        26, 405, 407, 412, 422, 423, 425, 432, 433, 437, 451, 531, 532, 559, 560, 573, 574, 576, 583, 599, 603, 609,
        616, 624,
    ];
    const SIGNATURE: [u16; 24] =
        [4, 23, 27, 46, 50, 53, 57, 60, 61, 63, 107, 271, 277, 282, 283, 308, 369, 600, 608, 610, 614, 615, 618, 631];
    match code.and_then(|code| code.strip_prefix('E')?.parse().ok()) {
        Some(number) => NAME.contains(&number) || SIGNATURE.contains(&number),
        None => message.starts_with("cannot find "),
    }
}

/// `message` is one of the compiler's.
pub fn in_go(message: &str) -> bool {
    const PHRASES: &[&str] = &[
        "undefined",
        "unknown field",
        "arguments in call",
        "assignment mismatch",
        "cannot use ",
        "mismatched types",
        "does not implement",
        "used as value",
        "in single-value context",
        "not exported by package",
        "is not in std",
        "is not in GOROOT",
        "no required module provides",
        "no non-test Go files",
        "too many errors",
    ];
    mentions(message, PHRASES)
}
