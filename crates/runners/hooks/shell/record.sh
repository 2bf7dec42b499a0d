# shellcheck shell=sh disable=SC2154
# What the hooks of cargo and go share. Each run leaves its files in a folder of its own, $_run.

# Notes how the runner $1 was started: by the rest of the arguments. It fails if nothing can be written.
begin() {
    _run=$(mktemp -d "$_folder/$1.XXXXXX" 2>/dev/null) || return
    shift
    printf '%s\0' "$(pwd -P)" "$@" >"$_run/command"
    env -0 >"$_run/env" 2>/dev/null || :
}

_tab=$(printf '\t')
