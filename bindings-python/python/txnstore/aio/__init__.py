"""txnstore for asyncio: the same handles, awaited.

No call blocks the event loop, and cancelling a wait withdraws its lock request. Errors and results
are those of :mod:`txnstore`.
"""

from ._handles import Lock, Snapshot, Store, Table, Transaction, open
from ._scan import Scan
from ._writer import Writer

__all__ = ["Lock", "Scan", "Snapshot", "Store", "Table", "Transaction", "Writer", "open"]

# So that tracebacks and pickles show the public names.
for _name in __all__:
    globals()[_name].__module__ = __name__
del _name
