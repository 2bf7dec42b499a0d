# shellcheck shell=sh disable=SC2154
# Runs `go test` with -json, keeps the events, and prints the text that it would have printed without the flag.
# shellcheck source=record.sh
. "$_hooks/shell/record.sh"

[ "${1-}" = test ] || exec go "$@"
_style=plain
# shellcheck disable=SC2086
for _arg in ${GOFLAGS-} "$@"; do
    case $_arg in --*) _arg=${_arg#-} ;; esac
    case $_arg in
    -c | -n | -h | -help | -C | -C=* | -list | -list=* | -bench | -bench=* | -fuzz | -fuzz=*) exec go "$@" ;;
    -json | -json=true) _style=json ;;
    -v | -v=true | -test.v) [ $_style = json ] || _style=verbose ;;
    esac
done
shift
# A replay is for the tests alone, and vet is a linter.
begin go go test -vet=off "$@" || exec go test "$@"

# The packages are set apart from the flags. Their patterns hold no spaces.
_packages='' _tags='' _state=before _value_of=''
for _arg; do
    shift
    if [ -n "$_value_of" ]; then
        [ "$_value_of" != tags ] || _tags=$_arg
        _value_of=''
    else
        _flag=${_arg#-}
        _flag=${_flag#-}
        case $_state:$_arg in
        *:-args | *:--args) _state=after ;;
        *:-*)
            [ $_state != among ] || _state=after
            case $_flag in
            tags=*) _tags=${_flag#*=} ;;
            failfast | failfast=true) [ ! -e "$_folder/keep-going" ] || continue ;;
            run | skip | timeout | count | tags | cpu | p | parallel | shuffle | vet | exec | o | mod | modfile | \
                overlay | pgo | pkgdir | toolexec | compiler | buildmode | installsuffix | outputdir | trace | \
                covermode | coverpkg | *profile | *profilerate | *profilefraction | *flags | *time) _value_of=$_flag ;;
            esac
            ;;
        before:* | among:*) _state=among _packages="$_packages $_arg" && continue ;;
        esac
    fi
    set -- "$@" "$_arg"
done

set -f
# shellcheck disable=SC2086
go list -e ${_tags:+"-tags=$_tags"} -f "{{.ImportPath}}$_tab{{.Dir}}" $_packages >"$_run/packages" 2>/dev/null

_status=0
go_test() {
    { go test -json "$@" 2>"$_run/last-errors"; echo $? >"$_run/last-status"; } |
        tee -a "$_run/events" | awk -v style=$_style -f "$_hooks/shell/go-text.awk"
    tee -a "$_run/errors" <"$_run/last-errors" >&2
    read -r _code <"$_run/last-status"
    [ "$_code" = 0 ] || _status=$_code
}

if [ -e "$_folder/go-packages" ]; then
    while IFS=$_tab read -r _dir _tests <&3; do
        _package=$(_dir=$_dir awk -F "$_tab" '$2 == ENVIRON["_dir"] { print $1 }' "$_run/packages")
        [ -n "$_package" ] || continue
        go_test "$_package" -vet=off ${_tests:+"-run=^($_tests)\$"} "$@" 3<&-
        # A panic ends the package's process, so the tests that it kept from starting run alone.
        grep -F "\"Package\":\"$_package\"" "$_run/events" >"$_run/last-events"
        grep -q '"Output":"panic: ' "$_run/last-events" || continue
        for _test in $(echo "$_tests" | tr '|' ' '); do
            grep -q "\"Test\":\"$_test\"" "$_run/last-events" || go_test "$_package" -vet=off "-run=^$_test\$" "$@" 3<&-
        done
    done 3<"$_folder/go-packages"
else
    [ ! -e "$_folder/keep-going" ] || set -- -vet=off "$@"
    # shellcheck disable=SC2086
    go_test $_packages "$@"
    [ "$_status" = 0 ] || [ $_style = json ] || [ -z "$_packages" ] || echo FAIL
fi
echo "$_status" >"$_run/status"
exit "$_status"
