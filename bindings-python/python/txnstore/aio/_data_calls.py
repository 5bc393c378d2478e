"""Generated from the table of data calls by `make generate`. Do not edit."""

from .. import _data_calls as blocking
from ._scan import Scan
from ._wrapping import awaited, giving, writing


class Store:
    maintain = awaited(blocking.Store.maintain)
    check = awaited(blocking.Store.check)
    claim = awaited(blocking.Store.claim)
    backup = awaited(blocking.Store.backup)


class Table:
    append = awaited(blocking.Table.append)
    overwrite = awaited(blocking.Table.overwrite)
    delete = awaited(blocking.Table.delete)
    update = awaited(blocking.Table.update)
    upsert = awaited(blocking.Table.upsert)
    merge = awaited(blocking.Table.merge)
    alter = awaited(blocking.Table.alter)
    restore = awaited(blocking.Table.restore)
    scan = giving(Scan, blocking.Table.scan)
    head = giving(Scan, blocking.Table.head)
    changes = giving(Scan, blocking.Table.changes)
    aggregate = awaited(blocking.Table.aggregate)
    export = awaited(blocking.Table.export)
    export_iceberg = awaited(blocking.Table.export_iceberg)
    compact = awaited(blocking.Table.compact)
    analyze = awaited(blocking.Table.analyze)


class Snapshot:
    scan = giving(Scan, blocking.Snapshot.scan)
    head = giving(Scan, blocking.Snapshot.head)
    changes = giving(Scan, blocking.Snapshot.changes)
    aggregate = awaited(blocking.Snapshot.aggregate)
    files = awaited(blocking.Snapshot.files)
    partitions = awaited(blocking.Snapshot.partitions)
    valid_write_ids = awaited(blocking.Snapshot.valid_write_ids)
    export = awaited(blocking.Snapshot.export)
    export_iceberg = awaited(blocking.Snapshot.export_iceberg)


class Transaction:
    append = writing(blocking.Transaction.append)
    overwrite = writing(blocking.Transaction.overwrite)
    delete = writing(blocking.Transaction.delete)
    update = writing(blocking.Transaction.update)
    upsert = writing(blocking.Transaction.upsert)
    merge = writing(blocking.Transaction.merge)
    alter = writing(blocking.Transaction.alter)
    write_dir = writing(blocking.Transaction.write_dir)
    add_files = writing(blocking.Transaction.add_files)
