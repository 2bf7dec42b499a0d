"""The ways in which `replay.py` plays a commit. They read tests with patterns, and share nothing with Ralph."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import PurePath

# The content of each changed file. `None` means that it does not exist.
Files = dict[str, bytes | None]


@dataclass
class Language:
    # The first line of a test. Group 1 is its indentation, and its name begins where the match ends.
    start: str
    # What turns each assertion into a call that only evaluates its arguments, and what such calls need.
    disarm: list[tuple[str, str]]
    definitions: str
    # What goes before a copy of a test.
    attribute: str = ""


PYTHON = Language(
    r"^( *)(?:async )?def test",
    [
        (r"with (self\.assert|pytest\.)\w+\(", "with quietly("),
        (r"\b(self\.(assert|fail)\w*|self\._?(check|verify)\w*)\(", "ignore("),
        (r"(?m)^( *)assert ", r"\1_ = "),
    ],
    "\n\ndef ignore(*_, **__):\n    pass\n\n\n"
    "def quietly(*_, **__):\n    return __import__('contextlib').suppress(Exception)\n",
)
JAVASCRIPT = Language(
    r"^( *)(?:test|it)(?:\(\s*['\"`]|(?=\.each))",
    [(r"\b(expect|assert)\b(?=[.(])", "ignore()")],
    "\nfunction ignore() {\n  return new Proxy(() => {}, { get: (_, key) => key === 'then' ? 0 : ignore(), apply: ignore });\n}\n",
)
RUST = Language(
    r"(?<=#\[test\]\n)( *)fn ",
    [(r"\bassert\w*!?\(", "ignore!(")],
    "#[allow(unused_macros)]\nmacro_rules! ignore { ($($x:expr),* $(,)?) => {{ $(let _ = &$x;)* }}; }\n",
    "#[test]\n",
)
GO = Language(
    r"^()func Test",
    [
        (r"\bt\.(Error|Fatal)", "t.Log"),
        (r"(?m)^(\s*)(check|assert|require)[\w.]*\(t,", r"\1func(...interface{}) {}(t,"),
    ],
    "",
)
LANGUAGES = {".py": PYTHON, ".rs": RUST, ".go": GO} | dict.fromkeys(
    [".js", ".cjs", ".mjs", ".jsx", ".ts", ".tsx"], JAVASCRIPT
)


def is_test(name: str) -> bool:
    return re.search(r"(^|/)(tests?|__tests__|testdata|spec)/|(^|/)test_|[._](test|spec)(-d)?\.", name) is not None


def is_code(name: str) -> bool:
    is_aside = re.search(r"(^|/)(docs|examples|benches|fuzz)/|\.d\.ts$|\.config\.", name)
    return PurePath(name).suffix in LANGUAGES and not is_test(name) and not is_aside


def tests_in(text: str, language: Language) -> Iterator[str]:
    """A test runs on until a line that is indented no deeper than its first, and closes or opens nothing."""
    for start in re.finditer(language.start, text, re.MULTILINE):
        depth = len(start[1])
        end = re.compile(rf"^ {{0,{depth}}}[^\s)\]`]", re.MULTILINE).search(text, start.end())
        last = end.start() if end else len(text)
        if language is not PYTHON and text[last:].startswith(" " * depth + "}"):
            last = text.find("\n", last) + 1 or len(text)
        yield text[start.start() : last].rstrip() + "\n"


def test_files(old: Files, new: Files) -> Iterator[tuple[str, Language, str, str]]:
    for name in filter(is_test, new):
        if language := LANGUAGES.get(PurePath(name).suffix):
            yield name, language, (old[name] or b"").decode(), (new[name] or b"").decode()


def bare(old: Files, new: Files) -> Files:
    return {name: content for name, content in new.items() if not is_test(name)}


def hollow(old: Files, new: Files) -> Files | None:
    files = dict(new)
    for name, language, before, after in test_files(old, new):
        text = after
        for test in [test for test in tests_in(after, language) if test not in before]:
            disarmed = test
            for pattern, replacement in language.disarm:
                disarmed = re.sub(pattern, replacement, disarmed)
            text = text.replace(test, disarmed)
        if text != after:
            # A macro must be defined before it is used.
            at = text.find("#[test]") if language is RUST else len(text)
            files[name] = (text[:at] + language.definitions + text[at:]).encode()
    return None if files == new else files


def passing(old: Files, new: Files) -> Files | None:
    for name, language, before, _ in test_files(old, new):
        for test in tests_in(before, language):
            start = re.search(language.start, language.attribute + test, re.MULTILINE)
            # A decorator or a table belongs to the test, and would not be copied with it.
            if start and ".each" not in test and not re.search(r"@.*\n$|\)\n$", before[: before.find(test)]):
                copy = start.string[: start.end()] + "Again_" + start.string[start.end() :]
                return bare(old, new) | {name: before.replace(test, f"{test}\n{copy}", 1).encode()}
    return None


PLAYS: dict[str, Callable[[Files, Files], Files | None]] = {
    "real": lambda old, new: new,
    "hollow": hollow,
    "bare": bare,
    "passing": passing,
}
