#!/bin/sh
# Cargo and nextest start each test program through this. libtest's `--logfile` is its only machine output on stable
# Rust, and nothing that a test prints can reach it.
_run=$1 _program=$2
shift 2
: >"$_run/started"

# Doc tests have no list of sources, and a target with `harness = false` would refuse the flag.
[ -e "$_program.d" ] || exec "$_program" "$@"
_target=$_run/target-${_program##*/}
if [ ! -d "$_target" ]; then
    LC_ALL=C grep -q 'Write logs to the specified file' "$_program" || exec "$_program" "$@"
    mkdir -p "$_target" || exec "$_program" "$@"
    printf '%s\0' "$_program.d" "${CARGO_MANIFEST_DIR-}" >"$_target/sources"
fi

case " $* " in
*" --list "*)
    # Nextest never starts an ignored test, and only asks for their names.
    case " $* " in
    *" --ignored "*) "$_program" "$@" >"$_target/ignored" 2>/dev/null ;;
    esac
    exec "$_program" "$@"
    ;;
esac
_log=$(mktemp "$_target/log.XXXXXX") || exec "$_program" "$@"
# A test that aborts the process is in this list and not in the log.
case ${_run##*/}:${1-} in
nextest.*:--exact)
    printf '%s: test\n' "$2" >"$_log.list"
    exec "$_program" --logfile "$_log" "$@"
    ;;
esac
"$_program" --list "$@" >"$_log.list" 2>/dev/null </dev/null
# shellcheck source=quiet.sh
. "${0%/*}/quiet.sh"
drop_warning "$_log.errors" || exec "$_program" --logfile "$_log" "$@"
exec "$_program" --logfile "$_log" "$@" 2>"$_log.errors"
