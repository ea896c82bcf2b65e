"""Joins the upserts of many webhooks into a few statements.

Python gives up the interpreter lock around every statement. Getting it back from a busy event loop costs both threads
more than the statement does.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain

from bot.store.database import Statement, Upsert

MOST_ROWS = 16
ROW = re.compile(r"(?<=VALUES )\([?, ]+\)")


def can_merge(statements: Sequence[Statement]) -> bool:
    return all(isinstance(sql, Upsert) for sql, _ in statements)


def merge(transactions: Iterable[Sequence[Statement]]) -> Iterator[Statement]:
    """Each table gets its rows in their original order."""
    rows: defaultdict[str, list[Sequence[object]]] = defaultdict(list)
    for sql, parameters in chain.from_iterable(transactions):
        rows[sql].append(parameters)
    for sql, values in rows.items():
        for start in range(0, len(values), MOST_ROWS):
            chunk = values[start : start + MOST_ROWS]
            yield _for_rows(sql, len(chunk)), tuple(chain.from_iterable(chunk))


@cache
def _for_rows(sql: str, count: int) -> str:
    return ROW.sub(lambda row: ", ".join([row[0]] * count), sql)
