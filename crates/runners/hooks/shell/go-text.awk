# Turns the events of `go test -json` back into text. `style` is json, verbose or plain.

function field(name) {
    if (!match($0, "\"" name "\":\"([^\"\\\\]|\\\\.)*\"")) return ""
    return substr($0, RSTART + length(name) + 4, RLENGTH - length(name) - 5)
}

function unescape(text,    plain, at, code) {
    plain = ""
    while ((at = index(text, "\\")) > 0) {
        code = substr(text, at + 1, substr(text, at + 1, 1) == "u" ? 5 : 1)
        plain = plain substr(text, 1, at - 1) (code in escapes ? escapes[code] : length(code) == 1 ? code : "\\" code)
        text = substr(text, at + 1 + length(code))
    }
    return plain text
}

function indent(text) {
    gsub(/[^\n]*\n/, "    &", text)
    return text
}

BEGIN {
    escapes["n"] = "\n"; escapes["t"] = "\t"; escapes["r"] = "\r"
    escapes["u003c"] = "<"; escapes["u003e"] = ">"; escapes["u0026"] = "&"; escapes["u001b"] = "\033"
}

style == "json" || !/^\{/ { print; next }

{
    action = field("Action"); package = field("Package"); test = field("Test"); text = unescape(field("Output"))
    key = package " " test
}

style == "verbose" || action == "build-output" { printf "%s", text; next }

# Without -v, go prints a test's text only if the test fails, under its verdict and above that of its subtests.
test != "" {
    if (action == "run") running[key] = package
    else if (text ~ /^ *--- FAIL: /) { sub(/^ */, "", text); body[key] = text body[key] }
    else if (text !~ /^(=== [A-Z]+ |  *--- (PASS|SKIP): |--- (PASS|SKIP): )/) body[key] = body[key] text
    if (action == "fail") {
        parent = key
        while (sub(/\/[^\/ ]*$/, "", parent) && index(parent, " ") && !(parent in running)) continue
        if (test ~ /\// && parent in running) body[parent] = body[parent] indent(body[key])
        else failures[package] = failures[package] body[key]
    }
    if (action == "pass" || action == "fail" || action == "skip") { delete body[key]; delete running[key] }
    next
}

action == "output" { last[package] = text; rest[package] = rest[package] text }

action == "pass" || action == "skip" { printf "%s", last[package]; fflush() }

action == "fail" {
    # A test that was running when the process died has no verdict.
    for (key in running) if (running[key] == package) { failures[package] = failures[package] body[key]; delete running[key] }
    printf "%s%s", failures[package], rest[package]
    fflush()
}
