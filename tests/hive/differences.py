"""Traces a pair of unequal answers to the deliberate differences that docs/hive.md names.

Each rule accepts only the pair that its difference predicts, and only after the calls that lead to it.
"""

from collections import Counter
from dataclasses import dataclass

from ledger import TIMEOUT_MS, by_request
from waits import waits_only_for_those_it_blocks

ERROR_KINDS = {
    "NoSuchTxnException": {"no_such_txn"},
    "TxnAbortedException": {"txn_aborted", "write_conflict"},
    "NoSuchLockException": {"no_such_lock"},
    "TxnOpenException": {"txn_open"},
}


@dataclass
class Explained:
    names: set[str]
    # The stores now hold different things, so nothing more can be learnt from the sequence.
    has_diverged: bool = False


def holds(ours, hive):
    """Whether our answer says all that Hive's does. Ours has more fields."""
    if isinstance(hive, dict):
        return isinstance(ours, dict) and all(key in ours and holds(ours[key], hive[key]) for key in hive)
    if isinstance(hive, list):
        return isinstance(ours, list) and len(ours) == len(hive) and all(map(holds, ours, hive))
    return ours == hive


def agree(step):
    if step.hive.error or step.ours.error:
        return step.ours.error in ERROR_KINDS.get(step.hive.error, ())
    return holds(step.ours.result, step.hive.result)


def explain(step, ledger, last_write):
    """None if no deliberate difference accounts for the step. `last_write` is the step that last changed anything."""
    if step.hive.error or step.ours.error:
        return _errors(step, ledger)
    rule = _RESULT_RULES.get(step.operation)
    return rule and rule(step.args, step.hive.result, step.ours.result, ledger, last_write)


def _only_if(condition, name, *, diverges=False):
    return Explained({name}, diverges) if condition else None


def _each_has_a_reason(reasons, *, diverges=False):
    reasons = list(reasons)
    return Explained(set().union(*reasons), diverges) if reasons and all(reasons) else None


def _errors(step, ledger):
    args, txn = step.args, step.args.get("txn_id")
    job = next((job for job in ledger.jobs if job["id"] == args.get("id")), None)
    is_untyped = step.hive.error is not None and step.hive.error not in ERROR_KINDS
    match step.operation, step.hive.error, step.ours.error:
        case _, "TxnAbortedException" | "NoSuchLockException", "deadlock":
            return Explained({"deadlock_is_broken"})
        case "open_txns", None, "limit_exceeded":
            return _only_if(len(step.hive.result) < args["count"], "batch_limit", diverges=True)
        case "open_txns" | "heartbeat_txn_range", _, "invalid_argument":
            return _only_if(is_untyped, "typed_errors")
        case "lock", _, "invalid_argument":
            # Hive has used up an id.
            return _only_if(not args["components"], "typed_errors", diverges=True)
        case "lock", None, "no_such_txn":
            return _only_if(txn in ledger.committed, "no_lock_after_commit", diverges=True)
        case "abort_txns", "IllegalArgumentException", None:
            return _only_if(not args["txn_ids"], "empty_list_aborts_nothing")
        case (
            "allocate_write_id" | "add_dynamic_partitions",
            _,
            "no_such_txn" | "txn_aborted" | "write_conflict" | "deadlock",
        ):
            return _only_if(is_untyped and txn not in ledger.open, "typed_errors")
        case "mark_compacted" | "mark_cleaned" | "mark_failed" | "set_run_as", _, "not_found":
            return _only_if(job is None, "typed_errors")
        case "mark_compacted" | "mark_cleaned", None, "invalid_argument":
            wanted = "working" if step.operation == "mark_compacted" else "ready for cleaning"
            return _only_if(job["state"] != wanted, "marks_are_checked", diverges=True)
        case "unlock", None, "txn_open":
            has_passed = waits_only_for_those_it_blocks(ledger.locks, args["lock_id"])
            return _only_if(has_passed, "passes_own_waiter", diverges=True)
        case "commit_txn", None, "no_such_txn":
            return _only_if(txn in ledger.committed and not ledger.tables_of(txn), "repeated_commit")
        case "commit_txn", "NoSuchTxnException", None:
            return _only_if(txn in ledger.committed and ledger.tables_of(txn), "repeated_commit")
        case "commit_txn", "TxnAbortedException", None:
            table = ".".join(step.hive.message.partition("conflict on ")[2].split(" ")[0].split("/")[:2])
            return _only_if("written_at_grant" in ledger.reasons_to_differ(table), "written_at_grant", diverges=True)
        case "commit_txn", None, "write_conflict":
            return _extra_conflict(txn, step.ours.context, ledger)
    return None


def _extra_conflict(txn, context, ledger):
    def changed(txn):
        return {w.partition for w in ledger.writes[txn] if w.table == context["table"] and w.operation != "insert"}

    own, other = changed(txn), changed(context["other_txn_id"])
    if own and other and not own & other and None in own | other:
        return Explained({"table_overlaps_partitions"}, True)
    reasons = ledger.reasons_to_differ(context["table"]) & {"table_write_outlasts_dynamic", "written_at_grant"}
    return _each_has_a_reason([reasons], diverges=True)


def _lock(args, hive, ours, ledger, _):
    is_ahead = hive | {"state": "acquired"} == ours
    return _only_if(is_ahead and waits_only_for_those_it_blocks(ledger.locks, ours["lock_id"]), "passes_own_waiter")


def _show_locks(args, hive, ours, ledger, last_write):
    if last_write.args.get("txn_ids") == [0]:
        kept = [row["lock_id"] for row in ours if row["txn_id"]]
        return _only_if(kept == [row["lock_id"] for row in hive], "zero_is_no_transaction", diverges=True)
    if len(hive) != len(ours):
        return None
    requests = ledger.locks if args else by_request(ours)
    return _each_has_a_reason(
        {"passes_own_waiter"}
        if holds(our_row, row | {"state": "acquired"}) and waits_only_for_those_it_blocks(requests, row["lock_id"])
        else set()
        for row, our_row in zip(hive, ours, strict=True)
        if not holds(our_row, row)
    )


def _get_open_txns(args, hive, ours, ledger, last_write):
    spared = set(ours["open"]) - set(hive["open"])
    if hive["high_water_mark"] != ours["high_water_mark"] or set(hive["open"]) - set(ours["open"]):
        return None
    if last_write.operation == "perform_time_outs" and set(hive["aborted"]) - spared == set(ours["aborted"]):
        locked_lately = {txn for txn, ms in ledger.last_lock_ms.items() if ledger.now_ms - ms <= TIMEOUT_MS}
        return _only_if(spared and spared <= locked_lately, "lock_is_a_heartbeat", diverges=True)
    if last_write.operation == "clean_empty_aborted_txns" and not spared:
        txns = set(hive["aborted"]) ^ set(ours["aborted"])
        reasons = (set().union(*map(ledger.reasons_to_differ, ledger.tables_of(txn))) for txn in txns)
        return _each_has_a_reason(reasons, diverges=True)
    return None


def _get_valid_write_ids(args, hive, ours, ledger, _):
    def valid(ids):
        return set(range(1, ids["high_water_mark"] + 1)) - set(ids["open"]) - set(ids["aborted"])

    table = args["table"]
    if table in ledger.dropped_tables:
        return _only_if(hive["high_water_mark"] == 0, "write_ids_never_restart", diverges=True)
    given_up = ledger.given_up_write_ids[table]
    ended = {id: txn for (txn, of), id in ledger.write_ids.items() if of == table and txn not in ledger.open}
    aborted = given_up | {id for id, txn in ended.items() if txn not in ledger.committed}
    if not set(ours["aborted"]) <= aborted:
        return None
    cleaned = aborted if table in ledger.cleaned_tables else set()
    reasons = [{"reallocated_id_is_aborted"} if id in given_up else set() for id in valid(hive) - valid(ours)]
    reasons += [{"cleaned_abort_is_settled"} if id in cleaned else set() for id in valid(ours) - valid(hive)]
    if reasons:
        return _each_has_a_reason(reasons)
    return _only_if("txn_id" in args or valid(hive) <= given_up, "same_writes_other_list")


def _compact(args, hive, ours, ledger, _):
    target = (args["table"], args.get("partition"))
    jobs = [job for job in ledger.jobs if (job["table"], job["partition"]) == target]
    if hive["accepted"]:
        return None
    if ours["accepted"]:
        states = {job["state"] for job in jobs}
        is_only_cleaning = "ready for cleaning" in states and not states & {"initiated", "working"}
        return _only_if(is_only_cleaning, "queues_beside_cleaning", diverges=True)
    pending = [(job["id"], job["state"]) for job in jobs if job["state"] in ("initiated", "working")]
    return _only_if(pending == [(ours["id"], ours["state"])], "duplicate_gets_the_job")


def _show_compact(args, hive, ours, ledger, last_write):
    def reason(job, our_job):
        if job["state"] == "did not initiate" and holds(our_job, job | {"state": "attempted"}):
            return {"attempted_state"}
        host, worker = last_write.args.get("hostname"), our_job["worker_id"] or ""
        is_neighbour = host and worker.startswith(host) and not worker.startswith(f"{host}-")
        is_revoked = holds(our_job | {"state": "initiated", "worker_id": None}, job)
        return {"whole_host_name"} if is_neighbour and is_revoked else set()

    if len(hive) != len(ours):
        extra = [job for job in ours if job["id"] not in {other["id"] for other in hive}]
        never_started = all(job["state"] == "failed" and job["started_ms"] is None for job in extra)
        is_purged = last_write.operation == "purge_compaction_history" and len(hive) + len(extra) == len(ours)
        return _only_if(is_purged and never_started, "failure_ages_from_its_end", diverges=True)
    explained = _each_has_a_reason(reason(*pair) for pair in zip(hive, ours, strict=True) if not holds(*pair[::-1]))
    return explained and Explained(explained.names, "whole_host_name" in explained.names)


def _find_ready_to_clean(args, hive, ours, ledger, _):
    oldest = {(job["table"], job["partition"]) for job in hive}
    listed = [job for job in ours if any(holds(job, other) for other in hive)]
    is_longer = len(listed) == len(hive) < len(ours)
    return _only_if(is_longer and all((job["table"], job["partition"]) in oldest for job in ours), "all_ready_jobs")


def _find_potential_compactions(args, hive, ours, ledger, _):
    def flags(candidates):
        return {(found["table"], found["partition"]): found["too_many_aborts"] for found in candidates}

    def reasons(entity):
        counts = Counter(
            txn for txn, writes in ledger.writes.items() for w in writes if (w.table, w.partition) == entity
        )
        aborts = [count for txn, count in counts.items() if txn not in ledger.open and txn not in ledger.committed]
        counted_twice = hive.get(entity) and max(aborts, default=0) > 1
        lost_flag = hive.get(entity) is False and ours.get(entity) and len(aborts) > args["max_aborted"]
        return {"aborts_by_transaction"} if counted_twice or lost_flag else ledger.reasons_to_differ(entity[0])

    hive, ours = flags(hive), flags(ours)
    return _each_has_a_reason(reasons(entity) for entity in hive | ours if hive.get(entity) != ours.get(entity))


def _check_failed_compactions(args, hive, ours, ledger, _):
    ended = [job for job in ledger.jobs if job["table"] == args["table"] and job["state"] in ("failed", "succeeded")]
    own = [job["state"] for job in ended if job["partition"] is None]
    is_right = ours["too_many_failures"] == (own[-2:] == ["failed", "failed"])
    return _only_if("partition" not in args and len(own) < len(ended) and is_right, "own_failures_only")


_RESULT_RULES = {
    "lock": _lock,
    "check_lock": _lock,
    "show_locks": _show_locks,
    "get_open_txns": _get_open_txns,
    "get_valid_write_ids": _get_valid_write_ids,
    "compact": _compact,
    "show_compact": _show_compact,
    "find_ready_to_clean": _find_ready_to_clean,
    "find_potential_compactions": _find_potential_compactions,
    "check_failed_compactions": _check_failed_compactions,
}
