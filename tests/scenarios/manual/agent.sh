# The agent of the manual's examples. It knows each of their tasks, and as the judge it agrees.
prompt=$(cat)
if [ "$RALPH_ROLE" != worker ]; then
    echo '{"done": true, "reason": "the change does what the task asks"}'
    exit
fi

edit() { changed=$(sed "$1" "$2") && printf '%s\n' "$changed" >"$2"; }
add_test() { printf '\n\ndef test_%s():\n    assert %s\n' "$1" "$2" >>tests/test_cart.py; }

case $RALPH_TASK_ID:$prompt in
shop/*)
    edit 's/import os.path/from pathlib import Path/; s/os.path.join(\(.*\))/str(Path(\1))/' "$RALPH_TASK_ID"
    ;;
*'fewer queries'*)
    edit 's/return .*/return query(list(names))/' shop/search.py
    ;;
1:*)
    edit 's/b, prices)/b, prices, 0)/' shop/cart.py
    add_test empty_cart 'total([]) == 0'
    ;;
2:*)
    edit 's/return reduce/amount = reduce/' shop/cart.py
    echo '    return amount * 0.9 if amount >= 100 else amount' >>shop/cart.py
    add_test discount 'total([60, 40]) == 90'
    ;;
3:*)
    printf '\nCarts of 100 or more get 10%% off.\n' >>README.md
    ;;
4:*'To the nearest cent'*)
    edit 's/amount \* 0.9/round(amount * 0.9, 2)/' shop/cart.py
    add_test rounding 'total([100.01]) == 90.01'
    ;;
4:*)
    echo 'QUESTION: Round to the nearest cent, or always down?'
    ;;
esac
