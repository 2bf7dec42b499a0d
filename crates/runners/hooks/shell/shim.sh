#!/bin/sh
# Stands first on PATH under the names of several programs. It puts back a hook that the check's own assignment
# replaced, as in `PYTHONPATH=src pytest`, and hands git, and the tests of cargo and go, to their own hooks.
# Every variable here starts with an underscore, since to assign one that is exported would change it for the check.
_name=${0##*/} _bin=${0%/*}
_hooks=${_bin%/*} _folder=${RALPH_RECORD-}
_require="--require \"$_hooks/node/preload.cjs\""

# Sets $_rest to the list $1 without the entry $2.
without() {
    _rest=:$1:
    while :; do
        case $_rest in
        *:"$2":*) _rest=${_rest%%:"$2":*}:${_rest#*:"$2":} ;;
        *) break ;;
        esac
    done
    _rest=${_rest#:}
    _rest=${_rest%:}
}

without "$PATH" "$_bin"
_path=$_rest

case $_name in
cargo | go | cargo-nextest)
    # A build script can watch any variable, so these programs get the environment that they would have had.
    PATH=$_path
    without "${PYTHONPATH-}" "$_hooks/python"
    if [ -n "$_rest" ]; then PYTHONPATH=$_rest; else unset PYTHONPATH; fi
    case ${NODE_OPTIONS-} in
    "$_require") unset NODE_OPTIONS ;;
    *"$_require "*) NODE_OPTIONS=${NODE_OPTIONS%%"$_require "*}${NODE_OPTIONS#*"$_require "} ;;
    esac
    [ -n "${RALPH_RECORD-}" ] || exec "$_name" "$@"
    unset RALPH_RECORD RALPH_SHIM
    # Their tests would run git past this script.
    [ "${GIT_INDEX_FILE-}" != "${RALPH_INDEX-}" ] || unset GIT_INDEX_FILE
    # shellcheck source=/dev/null
    . "$_hooks/shell/${_name%-nextest}.sh"
    ;;
git)
    # shellcheck source=/dev/null
    [ -z "${RALPH_GIT_DIR-}" ] || . "$_hooks/shell/git.sh"
    ;;
node)
    case ${NODE_OPTIONS-} in
    *"$_require"*) ;;
    *) export NODE_OPTIONS="$_require${NODE_OPTIONS:+ $NODE_OPTIONS}" ;;
    esac
    ;;
*)
    without "${PYTHONPATH-}" "$_hooks/python"
    export PYTHONPATH="$_hooks/python${_rest:+:$_rest}"
    ;;
esac

# A version manager such as pyenv may look on PATH for the system's program, and find this script again.
[ "${RALPH_SHIM-}" != "$$ $_name" ] || PATH=$_path
export RALPH_SHIM="$$ $_name"
_full=$PATH
PATH=$_path
_program=$(command -v "$_name") || exec "$_name" "$@"
PATH=$_full
exec "$_program" "$@"
