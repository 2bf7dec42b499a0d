#!/bin/sh
# Cargo runs doc tests through this, by a link in the run's folder.
_run=${0%/*}
read -r _rustdoc <"$_run/real-rustdoc"
case " $* " in
*" --test "*) ;;
*) exec "$_rustdoc" "$@" ;;
esac
: >"$_run/started"
{ _log=$(mktemp "$_run/doc.XXXXXX") && mkfifo "$_log.pipe"; } || exec "$_rustdoc" "$@"
pwd -P >"$_log"

# Rustdoc opens the log once for each group of tests, which would empty a file, so the log is a pipe.
exec 7<>"$_log.pipe"
sed '/^end$/q' <&7 >>"$_log" &
"$_rustdoc" "$@" --test-args --logfile=/dev/fd/7 2>"$_log.errors"
_status=$?
echo end >&7
wait
# Each group also warns that the flag is deprecated, and the user did not ask for it.
sed "s/warning: \`--logfile\` is deprecated//g" "$_log.errors" >&2
exit "$_status"
