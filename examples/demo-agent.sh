#!/bin/sh
# A scripted agent that knows the demo's answers. It shows how little a `cmd:` agent needs, and
# `ralph demo --scripted` runs it.
set -eu

case $RALPH_TASK_ID in
backwards) answer='" ".join(reversed(sentence.split()))' ;;
anagram) answer='sorted(first.lower().replace(" ", "")) == sorted(second.lower().replace(" ", ""))' ;;
cipher) answer='"".join(chr((ord(c) - a + shift) % 26 + a) if (a := 97 if c.islower() else 65) <= ord(c) < a + 26 else c for c in text)' ;;
*)
    echo "BLOCKED: this script knows only the demo's tasks"
    exit
    ;;
esac

file=wordplay/$RALPH_TASK_ID.py
solved=$(sed "s/raise NotImplementedError/return $answer/" "$file")
printf '%s\n' "$solved" >"$file"
echo "Wrote $file."
