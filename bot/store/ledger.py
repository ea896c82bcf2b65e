"""Typed access to the records of one scope, such as one pull request."""

from typing import Protocol, TypeVar

import msgspec

from bot.model.record import Record

R = TypeVar("R", bound=Record)


class RecordStore(Protocol):
    async def load_records(self, repository_id: int, scope: str) -> dict[tuple[str, str], str]:
        """(kind, key) -> JSON."""

    async def put_record(self, repository_id: int, scope: str, kind: str, key: str, value: str) -> None: ...

    async def add_record(self, repository_id: int, scope: str, kind: str, key: str, value: str) -> None:
        """Keep the stored value when there is one."""

    async def delete_record(self, repository_id: int, scope: str, kind: str, key: str) -> None: ...


class Ledger:
    """Reads come from one snapshot. A write is durable when it returns, and is skipped when nothing changes."""

    def __init__(self, store: RecordStore, repository_id: int, scope: str, rows: dict[tuple[str, str], str]) -> None:
        self._store = store
        self._place = (repository_id, scope)
        self._rows = rows
        # How many times this object has changed a record.
        self.writes = 0

    @classmethod
    async def open(cls, store: RecordStore, repository_id: int, scope: str) -> "Ledger":
        return cls(store, repository_id, scope, await store.load_records(repository_id, scope))

    def get(self, record_type: type[R], key: str = "") -> R | None:
        value = self._rows.get((record_type.KIND, key))
        return None if value is None else msgspec.json.decode(value, type=record_type)

    def all(self, record_type: type[R]) -> dict[str, R]:
        return {
            key: msgspec.json.decode(value, type=record_type)
            for (kind, key), value in self._rows.items()
            if kind == record_type.KIND
        }

    async def put(self, record: Record, key: str = "") -> None:
        value = msgspec.json.encode(record).decode()
        if self._rows.get((record.KIND, key)) != value:
            await self._store.put_record(*self._place, record.KIND, key, value)
            self._rows[record.KIND, key] = value
            self.writes += 1

    async def add(self, record: Record, key: str = "") -> None:
        """Store the record unless the key already has one."""
        if (record.KIND, key) not in self._rows:
            value = msgspec.json.encode(record).decode()
            await self._store.add_record(*self._place, record.KIND, key, value)
            self._rows[record.KIND, key] = value
            self.writes += 1

    async def delete(self, record_type: type[Record], key: str = "") -> None:
        if (record_type.KIND, key) in self._rows:
            await self._store.delete_record(*self._place, record_type.KIND, key)
            del self._rows[record_type.KIND, key]
            self.writes += 1
