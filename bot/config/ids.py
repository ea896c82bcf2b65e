"""The ids that a config can name without defining them."""

from collections.abc import Iterable

from bot.config.backends_file import read_backends_file

BUILTIN_BACKENDS = tuple(read_backends_file().backends)
BACKEND_BY_ALIAS = {
    alias: backend for backend, entry in read_backends_file().backends.items() for alias in entry.aliases.split()
}
BUILTIN_ITEMS = ("tests", "release", "toolkit", "compiled-out", "parity")
PER_BACKEND_ITEMS = ("tests", "toolkit", "compiled-out")


def builtin_item_ids(backends: Iterable[str]) -> tuple[str, ...]:
    return (*BUILTIN_ITEMS, *(f"{backend}-{item}" for backend in backends for item in PER_BACKEND_ITEMS))
