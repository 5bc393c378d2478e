"""A table's size, schema and first rows, as text and as HTML."""

from __future__ import annotations

import html
from typing import TYPE_CHECKING, NamedTuple

from ._errors import Error

if TYPE_CHECKING:
    from ._table import Table

_ROWS = 5
_MOST_COLUMNS = 30
_CELL_CHARS = 32
_LINE_CHARS = 120
_ERROR_CHARS = 400


class _Column(NamedTuple):
    name: str
    type_name: str
    values: list[str]


class Preview(NamedTuple):
    title: str
    summary: str
    columns: list[_Column]
    #: How many more the table has.
    hidden: int = 0

    @classmethod
    def of(cls, table: Table) -> Preview:
        """It never fails, since it is shown in tracebacks and debuggers too."""
        try:
            return cls(table._title(), *_read(table))
        except Error as error:
            return cls(table._title(), _cut(f"It cannot be shown: {error}", _ERROR_CHARS), [])

    def text(self) -> str:
        """A line for each column, which fits a terminal however wide the table is."""
        name_width = max((len(column.name) for column in self.columns), default=0)
        type_width = max((len(column.type_name) for column in self.columns), default=0)
        lines = [
            f"  {name:{name_width}}  {type_name:{type_width}}  {', '.join(values)}"
            for name, type_name, values in self.columns
        ]
        return "\n".join(
            [self.title, self.summary, *(_cut(line, _LINE_CHARS).rstrip() for line in lines), *self._more()]
        )

    def html(self) -> str:
        escape = html.escape
        head = "".join(
            f"<th>{escape(name)}<br><small>{escape(type_name)}</small></th>" for name, type_name, _ in self.columns
        )
        rows = zip(*(column.values for column in self.columns), strict=True)
        body = "".join(f"<tr>{''.join(f'<td>{escape(value)}</td>' for value in row)}</tr>" for row in rows)
        about = "<br>".join([f"<code>{escape(self.title)}</code>", escape(self.summary), *self._more()])
        return f"<div><p>{about}</p><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>"

    def _more(self) -> list[str]:
        return [f"and {_count(self.hidden, 'more column')}"] if self.hidden else []


def _read(table: Table) -> tuple[str, list[_Column], int]:
    with table._store.read([table.name]) as snapshot:
        info = table._store.ops.table(table.name, txn_id=snapshot.txn_id)
        names, figures = list(info.schema)[:_MOST_COLUMNS], snapshot.list_statistics(table.name)
        # A foreign table's files are not ours to read.
        cells = (
            snapshot.scan(table.name, columns=names, limit=_ROWS)._native.collect().shown()
            if info.managed
            else [[]] * len(names)
        )
    columns = [
        _Column(
            _cut(name, _CELL_CHARS),
            _cut(info.schema[name], _CELL_CHARS),
            [_cell(value, info.schema[name]) for value in values],
        )
        for name, values in zip(names, cells, strict=True)
    ]
    known = {name: statistic.value for name, statistic in figures.items() if statistic.value is not None}
    facts = [
        _count(known[name], unit) for name, unit in [("row_count", "row"), ("file_count", "file")] if name in known
    ]
    facts += [_size(known["total_size"])] if "total_size" in known else []
    facts += [_count(len(info.schema), "column")]
    facts += [f"partitioned by {_cut(', '.join(info.partition_keys), _LINE_CHARS)}"] if info.partition_keys else []
    return ", ".join(facts), columns, len(info.schema) - len(names)


def _cell(value: str | None, type_name: str) -> str:
    """Quotes tell text from NULL, and from the commas between values."""
    if value is None:
        return "NULL"
    return f"'{_cut(value, _CELL_CHARS)}'" if type_name in ("string", "json") else _cut(value, _CELL_CHARS)


def _cut(text: str, most: int) -> str:
    """A control character would act on the terminal."""
    shown = "".join(each if each.isprintable() else repr(each)[1:-1] for each in text[: most + 1])
    return shown if len(shown) <= most else shown[: most - 1] + "…"


def _count(count: int, unit: str) -> str:
    return f"{count:,} {unit}{'' if count == 1 else 's'}"


def _size(size: int) -> str:
    for power, unit in [(12, "TB"), (9, "GB"), (6, "MB"), (3, "kB")]:
        if size >= 10**power:
            return f"{size / 10**power:,.1f} {unit}"
    return _count(size, "byte")
