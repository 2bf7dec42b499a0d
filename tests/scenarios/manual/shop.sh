# Writes the small project that the manual's examples run on, into the current folder.
mkdir -p shop tests
: >shop/__init__.py
printf '__pycache__/\n.pytest_cache/\n' >.gitignore
printf '[project]\nname = "shop"\nversion = "1.0"\n\n[tool.pytest.ini_options]\npythonpath = ["."]\n' >pyproject.toml
printf '# Shop\n' >README.md

cat >plan.md <<'END'
- [ ] An empty cart should cost nothing, not crash
- [ ] Take 10% off carts of 100 or more
- [ ] Explain the discount in the README
END

cat >shop/cart.py <<'END'
from functools import reduce


def total(prices):
    return reduce(lambda a, b: a + b, prices)
END

cat >shop/search.py <<'END'
def prices_of(names, query):
    return [query([name])[0] for name in names]
END

for module in receipts reports; do
    printf 'import os.path\n\n\ndef file_for(name):\n    return os.path.join("%s", name)\n' $module >shop/$module.py
done

cat >bench.py <<'END'
from shop.search import prices_of

queries = []
prices_of(range(500), lambda names: queries.append(names) or names)
print("queries:", len(queries))
END

cat >tests/test_cart.py <<'END'
from shop.cart import total


def test_adds_up():
    assert total([2, 3]) == 5
END
