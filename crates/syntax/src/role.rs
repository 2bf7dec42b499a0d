//! What a file is for, going by its path.

use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Test,
    /// A fixture, snapshot, helper or `conftest.py`.
    Support,
    /// Source in any language. It may hold inline tests: see [`crate::graft`].
    Code,
    /// Documents, settings and data.
    Other,
}

const TEST_FOLDERS: &str = "test tests __tests__ e2e";
const DATA_FOLDERS: &str = "testdata test_data test-data __snapshots__ __fixtures__ __mocks__";
const HELPER_WORDS: &str = "fixture fixtures helper helpers support util utils setup mocks common";
const HELPER_NAMES: &str = "testutil testutils testhelper testhelpers testsupport testsetup setuptests jestsetup \
                            vitestsetup conftest";
const JAVASCRIPT: &str = "js jsx mjs cjs ts tsx mts cts";
const OTHER_SOURCE: &str = "sh bash zsh bats rb pl php lua c h cc cpp hpp cs java kt scala swift ex exs zig dart vue \
                            svelte";

/// Whether `word` is in a list that spaces separate.
pub(crate) fn among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

pub(crate) fn extension(path: &Path) -> &str {
    path.extension().and_then(|text| text.to_str()).unwrap_or_default()
}

pub(crate) fn stem(path: &Path) -> &str {
    path.file_stem().and_then(|text| text.to_str()).unwrap_or_default()
}

pub(crate) fn folder(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new(""))
}

fn is_under(path: &Path, names: &str) -> bool {
    folder(path).iter().any(|name| among(&name.to_string_lossy().to_lowercase(), names))
}

pub fn role(path: &Path) -> Role {
    let (extension, stem) = (extension(path), stem(path));
    if is_under(path, DATA_FOLDERS) || among(extension, "snap snapshot ambr golden") {
        return Role::Support;
    }
    let is_javascript = among(extension, JAVASCRIPT);
    let in_tests =
        is_under(path, TEST_FOLDERS) || ((is_javascript || extension == "rb") && is_under(path, "spec specs"));
    let plain_stem = stem.to_lowercase().replace(['_', '-', '.'], "");
    let has_helper_name = among(&plain_stem, HELPER_NAMES);
    let is_helper = has_helper_name || is_under(path, HELPER_WORDS) || words(stem).any(|w| among(&w, HELPER_WORDS));
    let is_test = match extension {
        "go" => stem.ends_with("_test"),
        "py" => {
            stem.starts_with("test_")
                || stem.ends_with("_test")
                || among(stem, "test tests")
                || (in_tests && stem.starts_with("test") && !has_helper_name)
        }
        "rs" => {
            among(stem, "test tests")
                || stem.ends_with("_tests")
                || stem.ends_with("_test")
                || (in_tests && stem.starts_with("test_"))
                || (in_tests && !is_helper && stem != "mod")
        }
        _ if is_javascript => {
            [".test", ".spec", "-test", "_test"].iter().any(|end| stem.ends_with(end))
                || among(stem, "test tests")
                || ((in_tests || stem.starts_with("test-")) && !is_helper)
        }
        _ if among(extension, OTHER_SOURCE) => {
            (in_tests && !is_helper) || words(stem).any(|word| among(&word, "test tests spec specs"))
        }
        "md" if !is_helper => return Role::Other,
        _ if in_tests => return Role::Support,
        _ => return Role::Other,
    };
    if is_test {
        Role::Test
    } else if in_tests || has_helper_name || is_under(path, HELPER_NAMES) {
        Role::Support
    } else if is_javascript && (stem.ends_with(".config") || stem.starts_with('.')) {
        Role::Other
    } else {
        Role::Code
    }
}

/// The words of `login_test`, `login.test` or `LoginTest`, in lower case.
fn words(name: &str) -> impl Iterator<Item = String> {
    let spaced: String = name.chars().flat_map(|c| c.is_uppercase().then_some(' ').into_iter().chain([c])).collect();
    spaced.split(|c: char| !c.is_alphabetic()).map(str::to_lowercase).collect::<Vec<_>>().into_iter()
}
