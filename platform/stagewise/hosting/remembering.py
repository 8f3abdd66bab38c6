"""Tells whether an adapter keeps something of its input, in the places where adapters do.

One that memoises by a sentence's words would answer a pipeline with what it made of gold tags.
"""

import sys

from stagewise.core.contract import NLPSystem


def kept_items(adapter: NLPSystem) -> int:
    """The size of the containers and `functools` caches of the object, its classes and modules."""
    classes = [kind for kind in type(adapter).__mro__ if issubclass(kind, NLPSystem)]
    modules = [sys.modules[kind.__module__] for kind in classes if kind.__module__ in sys.modules]
    return sum(
        _size(value)
        for owner in (adapter, *classes, *modules)
        for name, value in list(vars(owner).items())
        # A shared model's cache is emptied in time.
        if not name.startswith("__") and not (name == "cache" and adapter.shared_stages)
    )


def _size(value: object) -> int:
    if isinstance(value, dict | list | set):
        return len(value)
    if type(value).__name__ == "_lru_cache_wrapper":
        return int(value.cache_info().currsize)  # type: ignore[attr-defined]
    return 0
