# shellcheck shell=sh
# libtest warns that `--logfile` is deprecated, on stderr and with no line end. The user did not ask for the flag.

# Makes the pipe $1, and copies it to stderr without the warning. The copy is no child of the tests' process.
drop_warning() {
    mkfifo "$1" || return
    (
        {
            _warning="warning: \`--logfile\` is deprecated"
            # The dot keeps the shell from dropping line ends.
            _start=$(dd bs=1 count=${#_warning} 2>/dev/null; echo .)
            [ "$_start" = "$_warning." ] || printf %s "${_start%.}"
            exec cat
        } <"$1" >&2 &
    )
}
