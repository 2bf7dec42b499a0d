# shellcheck shell=sh
# In the project's own repository, has git commit as $RALPH_COMMITTER, and use the index in $RALPH_INDEX, which holds the
# work staged. Tests often make repositories of their own, and those must keep their indexes and their names.

# Prints the git folder that a call with these arguments is about, unless the call makes another checkout.
git_folder() {
    _given=$# _is_value='' _command=''
    for _word; do
        [ -z "$_command" ] || continue
        if [ -n "$_is_value" ]; then
            _is_value=''
        else
            case $_word in
            -C | -c | --git-dir | --work-tree | --namespace) _is_value=yes ;;
            --git-dir=* | --work-tree=* | --bare) ;;
            -*) continue ;;
            *) _command=$_word && continue ;;
            esac
        fi
        set -- "$@" "$_word"
    done
    shift "$_given"
    case $_command in
    '' | clone | init | submodule | worktree) ;;
    *) PATH=${_path:?} git "$@" rev-parse --absolute-git-dir 2>/dev/null </dev/null ;;
    esac
}

if [ "$(git_folder "$@")" = "$RALPH_GIT_DIR" ]; then
    [ -z "${RALPH_COMMITTER-}" ] || export GIT_COMMITTER_NAME="$RALPH_COMMITTER"
    [ -z "${RALPH_INDEX-}" ] || export GIT_INDEX_FILE="${GIT_INDEX_FILE-$RALPH_INDEX}"
elif [ "${GIT_INDEX_FILE-}" = "${RALPH_INDEX-}" ]; then
    unset GIT_INDEX_FILE
fi
