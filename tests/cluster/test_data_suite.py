"""The Python package's own tests of data, with the records in PostgreSQL behind a server and the files in S3."""

import importlib
import inspect

import pytest

import flights as flights_data
import support
import txnstore

QUICK = ["test_edits", "test_history", "test_isolation", "test_maintenance", "test_transactions"]
SLOW = [
    "test_aggregates",
    "test_catalog",
    "test_changes",
    "test_engine_scans",
    "test_engines",
    "test_overlapping",
    "test_preview",
    "test_statistics",
    "test_store_sql",
    "test_tags",
    "test_write_dir",
    "test_writer",
    "test_writes",
]
# Of the slow modules, these run every time, since they reach remote files by routes of their own.
QUICK_TESTS = {
    "test_a_tag_keeps_its_moment_and_only_its_files",
    "test_an_edit_gives_only_the_rows_that_it_changed",
    "test_a_query_sees_every_table_at_one_snapshot",
    "test_a_transaction_shows_engines_its_own_writes",
    "test_an_engines_filter_has_its_own_meaning_for_nan_and_for_zones",
}
# They reach past the store: to its directory, its process or the files of its tables.
NEED_A_DISK = {
    "test_a_chunk_with_nan_has_no_bounds_for_a_filter_to_skip_it_by",
    "test_a_restore_links_files_leaves_the_unchanged_and_can_be_undone",
    "test_a_write_id_below_a_base_is_refused",
    "test_an_aborted_write_is_cleaned_twice_in_case_its_writer_wakes",
    "test_engines_open_only_the_files_that_can_match",
    "test_log_lines_reach_logging_with_their_ids",
    "test_only_a_file_that_holds_a_match_is_read_or_rewritten",
    "test_the_cleaner_leaves_what_it_does_not_know",
    "test_the_flights_come_back_whole",
}


@pytest.fixture
def store(s3, database, serve, monkeypatch):
    monkeypatch.setattr(support, "objects_below", s3.objects)
    with txnstore.open(serve(database, "--no-maintenance").url) as store:
        store.ops.set_conf(settings={"warehouse": s3.new_prefix()})
        yield store
        assert store.check() == []


@pytest.fixture
def events(store):
    return support.create_events(store)


@pytest.fixture(scope="module")
def flights():
    return flights_data.load()


for module in map(importlib.import_module, QUICK + SLOW):
    for name, value in vars(module).items():
        if name.startswith("test_"):
            is_due = support.SOAK or module.__name__ in QUICK or name in QUICK_TESTS
            has_own_store = {"lake", "memory", "timed"} & set(inspect.signature(value).parameters)
            if is_due and not has_own_store and name not in NEED_A_DISK:
                globals()[name] = value
        elif type(value) is type(store) and name not in ("store", "events", "flights"):
            globals()[name] = value
