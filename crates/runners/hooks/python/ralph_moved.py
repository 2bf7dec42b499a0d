"""Makes an editable install of the user's checkout import the code of the worktree that a program runs in."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any


def moved(path: str) -> str:
    """The worktree's counterpart of a path of the checkout's own code. Any other path comes back as it is."""
    checkout, worktree = os.environ["RALPH_MOVED_FROM"], os.environ["RALPH_MOVED_TO"]
    real = os.path.realpath(path) + os.sep
    environments = (os.path.realpath(prefix) + os.sep for prefix in (sys.prefix, sys.base_prefix))
    is_installed = "-packages" + os.sep in real or any(
        real.startswith(prefix) and prefix.startswith(checkout + os.sep) for prefix in environments
    )
    if is_installed or real.startswith(worktree + os.sep) or not real.startswith(checkout + os.sep):
        return path
    return os.path.normpath(worktree + real[len(checkout) :])


class MovedFinder:
    """Wraps the finder by which an installer maps package names to the checkout."""

    def __init__(self, finder: Any) -> None:
        self.finder = finder

    def __getattr__(self, name: str) -> Any:
        return getattr(self.finder, name)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        from importlib.util import spec_from_file_location

        spec: ModuleSpec | None = self.finder.find_spec(name, path, target)
        if spec is None or spec.origin is None or not spec.has_location or moved(spec.origin) == spec.origin:
            return spec
        # A module that the work deleted must be missing, although the checkout still has it.
        return spec_from_file_location(name, moved(spec.origin)) if os.path.exists(moved(spec.origin)) else None


def attach() -> None:
    # A folder that the worktree lacks is one that git ignores, unless it is a `src` that the work has removed.
    sys.path[:] = [
        moved(entry) if os.path.isabs(entry) and (os.path.exists(moved(entry)) or entry.endswith("src")) else entry
        for entry in sys.path
    ]
    for place, finder in enumerate(sys.meta_path):
        if "editable" in getattr(finder, "__module__", ""):
            sys.meta_path[place] = MovedFinder(finder)
