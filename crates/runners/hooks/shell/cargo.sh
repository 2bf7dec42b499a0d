# shellcheck shell=sh disable=SC2154
# Runs `cargo test` or `cargo nextest run` with libtest.sh as the target's runner, which is in no build fingerprint.
# shellcheck source=record.sh
. "$_hooks/shell/record.sh"

# Cargo allows one runner, so a project that has its own is not recorded.
has_own_runner() {
    env | grep -q '^CARGO_TARGET_.*_RUNNER=' && return
    _dir=$PWD
    while :; do
        grep -qs '^[^#]*runner *=' "$_dir/.cargo/config.toml" "$_dir/.cargo/config" && return
        [ -n "$_dir" ] || break
        _dir=${_dir%/*}
    done
    grep -qs '^[^#]*runner *=' "${CARGO_HOME:-${HOME-}/.cargo}/config.toml"
}

_kind='' _at=0 _previous=''
for _arg; do
    _at=$((_at + 1))
    case $_previous:$_arg in
    nextest:run | nextest:r) _kind=nextest ;;
    *:nextest | *:+* | *:-* | --color:* | -Z:* | --config:*) _previous=$_arg && continue ;;
    *:test | *:t) _kind=cargo ;;
    esac
    break
done
for _arg; do
    case $_arg in
    --no-run | --list | --help | -h | --logfile* | *runner*=* | --archive-file*) _kind='' ;;
    esac
done
if [ -z "$_kind" ] || has_own_runner || ! begin "$_kind" "$_name" "$@"; then exec "$_name" "$@"; fi
ln -s "$_hooks/shell/rustdoc.sh" "$_run/rustdoc"
printf '%s\n' "${RUSTDOC:-${CARGO_BUILD_RUSTDOC:-rustdoc}}" >"$_run/real-rustdoc"
[ -e "$_folder/keep-going" ] && _keep_going=1 || _keep_going=''

# Runs cargo with the user's arguments after the first two. $1 is `run`, or `build` for the compiler's messages.
# $2 names the targets that replace the user's, if any.
cargo_with() {
    _mode=$1 _targets=$2 _index=0 _skip='' _for_tests=''
    shift 2
    for _arg; do
        shift
        _index=$((_index + 1))
        if [ -n "$_skip" ]; then _skip='' && continue; fi
        [ "$_arg" != -- ] || _for_tests=1
        if [ -z "$_for_tests" ]; then
            case ${_targets:+selected}:$_arg in
            selected:--test | selected:--bin | selected:--example | selected:--bench) _skip=1 && continue ;;
            selected:--test=* | selected:--bin=* | selected:--example=* | selected:--bench=*) continue ;;
            selected:--lib | selected:--bins | selected:--tests | selected:--doc) continue ;;
            selected:--examples | selected:--benches | selected:--all-targets) continue ;;
            esac
            if [ -n "$_keep_going" ] || [ "$_mode" = build ]; then
                case $_arg in
                --max-fail) _skip=1 && continue ;;
                --no-fail-fast | --nff | --fail-fast | --ff | --max-fail=*) continue ;;
                esac
            fi
            case $_mode:$_arg in
            build:--message-format | build:--cargo-message-format) _skip=1 && continue ;;
            build:--message-format=* | build:--cargo-message-format=*) continue ;;
            esac
        fi
        set -- "$@" "$_arg"
        [ "$_index" = "$_at" ] || continue
        # The targets are several words, and neither they nor the names of tests hold a space or a wildcard.
        # shellcheck disable=SC2086
        set -- "$@" $_targets
        case $_mode:$_kind in
        build:cargo) set -- "$@" --no-run --message-format=json ;;
        build:nextest) set -- "$@" --no-run --cargo-message-format=json ;;
        *)
            set -- "$@" --config "target.'cfg(all())'.runner=['$_hooks/shell/libtest.sh', '$_run']"
            [ "$_kind" = nextest ] || set -- "$@" --config "build.rustdoc='$_run/rustdoc'"
            [ -z "$_keep_going" ] || set -- "$@" --no-fail-fast
            ;;
        esac
    done
    if [ "$_mode" = run ] && [ -n "$_targets" ] && [ -s "$_folder/rust-names" ]; then
        [ -n "$_for_tests" ] || set -- "$@" --
        while read -r _test; do set -- "$@" "$_test"; done <"$_folder/rust-names"
    fi
    "$_name" "$@"
}

# Runs the targets $2, which are number $1 of the selection. If no test started, the compiler's messages say why.
run_targets() {
    _number=$1
    shift
    rm -f "$_run/started"
    cargo_with run "$@" && return
    _code=$?
    if [ ! -e "$_run/started" ]; then
        cargo_with build "$@" >"$_run/build-$_number" 2>/dev/null </dev/null
        # Cargo builds nothing when a selected target is in no package that this command tests.
        [ "$_number" = all ] || grep -q '"build-finished"' "$_run/build-$_number" || return 0
    fi
    _status=$_code
}

_status=0
if [ -e "$_folder/rust-targets" ]; then
    export NEXTEST_NO_TESTS=pass
    while IFS=$_tab read -r _line _flags <&3; do
        [ "$_kind:$_flags" = nextest:--doc ] || run_targets "$_line" "$_flags" "$@" 3<&-
    done 3<"$_folder/rust-targets"
else
    run_targets all '' "$@"
fi
echo "$_status" >"$_run/status"
exit "$_status"
