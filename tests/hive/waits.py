"""Who waits for whom, worked out from the rows of show_locks alone."""

SHARING = [{"shared_read"}, {"shared_write"}, {"shared_read", "shared_write"}, {"shared_read", "exclusive_write"}]


def _rows_conflict(a, b):
    overlap = all(None in (a[level], b[level]) or a[level] == b[level] for level in ["database", "table", "partition"])
    is_exempt = any(x["type"] == "shared_read" and not x["table"] and y["table"] for x, y in [(a, b), (b, a)])
    return overlap and {a["type"], b["type"]} not in SHARING and not is_exempt


def _owner(request):
    return request[0]["txn_id"] or -request[0]["lock_id"]


def _is_held(request):
    return request[0]["state"] == "acquired"


def _conflict(a, b):
    return _owner(a) != _owner(b) and any(_rows_conflict(x, y) for x in a for y in b)


def _in_the_way(requests, lock):
    return [other for id, other in requests.items() if id < lock and _conflict(other, requests[lock])]


def waits_only_for_those_it_blocks(requests, lock):
    held = [own for id, own in requests.items() if id != lock and _owner(own) == _owner(requests[lock])]
    held = [own for own in held if _is_held(own)]
    others = _in_the_way(requests, lock)
    return bool(others) and all(not _is_held(other) and any(_conflict(own, other) for own in held) for other in others)


def is_in_a_cycle(requests, txn):
    reached, frontier = set(), {txn}
    while frontier:
        waiting = [id for id, request in requests.items() if _owner(request) in frontier and not _is_held(request)]
        frontier = {_owner(other) for id in waiting for other in _in_the_way(requests, id)} - reached
        reached |= frontier
    return txn in reached
