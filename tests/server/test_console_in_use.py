"""The console in Chromium, as an operator uses it. The tests share one store, in which each has its own tables."""

import datetime
import json
import re
import signal

import pyarrow as pa
import pytest
from playwright.sync_api import expect

import txnstore
from console_fixtures import button, row, section, tab_to
from serving import Server, eventually


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    return tmp_path_factory.mktemp("console") / "lake"


@pytest.fixture(scope="module")
def store(lake):
    with txnstore.open(lake, user="ada") as store:
        days = store.create_table("web.days", schema={"day": "int64", "n": "int64"}, partition_keys=["day"])
        days.append(pa.table({"day": range(1, 251), "n": range(1, 251)}))
        yield store


@pytest.fixture(scope="module")
def server(lake, store):
    with Server(lake, "--no-maintenance") as server:
        yield server


@pytest.fixture(scope="module")
def guarded(lake, store):
    with Server(lake, "--no-maintenance", "--auth") as server:
        yield server


def first_cells(within):
    return within.locator("tbody td:first-child")


def days(first, last):
    return [f"day={day}" for day in range(first, last + 1)]


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")


def show_rows(page, where):
    page.get_by_label("Filter rows, in SQL").fill(where)
    page.keyboard.press("Enter")
    return section(page, "Rows")


def add_statistic(page, name, value):
    button(page, "Add a statistic").click()
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_label("Value, as JSON").fill(value)
    button(page, "Save").click()


def is_wider_than_the_window(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


def test_a_finished_compaction_is_done_and_keeps_the_time_that_it_took(page, server, store):
    table = store.create_table("web.merged")
    for _ in range(2):
        table.append(pa.table({"n": [1]}))
    table.compact()
    [job] = store.ops.show_compact()
    assert job.state == "ready for cleaning"
    page.goto(f"{server.url}/#/compactions")
    expect(row(page, "web.merged").locator(".badge")).to_have_text("done")
    took = row(page, "web.merged").locator("td").nth(6)
    expect(took).to_have_text(f"{job.took_ms} ms" if job.took_ms < 1000 else f"{job.took_ms // 1000}s")
    # Only these count up.
    expect(took.locator("time")).to_have_count(0)


def test_partitions_are_paged_in_the_order_of_their_values(page, server):
    page.goto(f"{server.url}/#/tables/web.days")
    partitions = section(page, "Partitions")
    expect(first_cells(partitions)).to_have_text(days(1, 100))
    expect(partitions).to_contain_text("1 to 100 of 250 partitions")

    row(partitions, "day=100").scroll_into_view_if_needed()
    button(page, "Next page of partitions").click()
    expect(first_cells(partitions)).to_have_text(days(101, 200))
    expect(row(partitions, "day=101")).to_be_in_viewport()

    jump = page.get_by_label("Go to a partition")
    jump.fill("day=200")
    expect(first_cells(partitions)).to_have_text(days(200, 250))
    expect(partitions).to_contain_text("200 to 250 of 250 partitions")
    expect(button(page, "Next page of partitions")).to_be_disabled()
    jump.fill("day=soon")
    expect(partitions.get_by_role("alert")).to_contain_text('"soon" is not a valid integer')
    button(page, "Previous page of partitions").click()
    expect(first_cells(partitions)).to_have_text(days(100, 199))
    jump.fill("251")
    expect(partitions).to_contain_text("No partition from here on")


def test_a_partitions_values_are_shown_and_found_unescaped(page, server, store):
    table = store.create_table("web.paths", partition_keys=["at", "path"])
    noon = datetime.datetime(2025, 3, 1, 12)
    table.append(pa.table({"at": [noon] * 4, "path": ["/a b", "/c=100%25", "NULL", None], "n": [1, 2, 3, 4]}))
    names = [f"at=2025-03-01 12:00:00/path={path}" for path in ["/a b", "/c=100%25", '"NULL"', "NULL"]]
    page.goto(f"{server.url}/#/tables/web.paths")
    expect(first_cells(section(page, "Partitions"))).to_have_text(names)
    page.get_by_label("Go to a partition").fill(names[1])
    expect(first_cells(section(page, "Partitions"))).to_have_text(names[1:])
    page.get_by_label("Go to a partition").fill(names[2])
    expect(first_cells(section(page, "Partitions"))).to_have_text(names[2:])

    component = {"type": "shared_read", "table": table.name, "partition": {"at": "2025-03-01 12:00:00", "path": "/a b"}}
    server.call("lock", components=[component])
    page.get_by_role("link", name="Locks").click()
    expect(row(page, "web.paths")).to_contain_text(names[0])


def test_history_and_tables_go_on_past_their_first_page(page, server, store):
    for number in range(55):
        table = store.create_table(f"many.t{number:02}")
    for number in range(12):
        table.update_statistics({"custom-n": number})
    page.goto(server.url)
    expect(page.locator("tbody tr")).to_have_count(50)
    button(page, "Next page of tables").click()
    expect(page.get_by_text(re.compile(r"^51 to \d+ of \d+ tables$"))).to_be_visible()
    page.get_by_role("link", name=table.name).click()

    commits = [str(commit.commit_number) for commit in table.history()]
    assert len(commits) > 10
    for control, shown in [(None, commits[:10]), ("Next", commits[10:]), ("Previous", commits[:10])]:
        if control:
            button(page, f"{control} page of commits").click()
        expect(first_cells(section(page, "History"))).to_have_text(shown)


def test_a_user_is_named_and_told_that_there_may_be_more_than_they_see(page, server, guarded, store):
    page.goto(server.url)
    expect(page.get_by_role("banner")).to_contain_text("No sign-in")
    page.goto(guarded.url)
    sign_in(page, store.ops.create_token(user="eve"))
    expect(page.get_by_role("banner")).to_contain_text("Signed in as eve")
    for view, words in [
        ("Tables", "No tables that eve may read"),
        ("Transactions", "No transactions of eve"),
        ("Locks", "No locks that eve may see"),
        ("Compactions", "No compactions that eve may see"),
    ]:
        page.get_by_role("link", name=view).click()
        expect(page.get_by_text(words, exact=True)).to_be_visible()
    button(page, "Sign out").click()
    expect(page.get_by_role("banner")).not_to_contain_text("eve")


def test_a_search_finds_what_is_on_screen_and_nothing_else(page, server, store):
    component = {"type": "exclusive_write", "table": "web.sought"}
    lock_id = store.ops.lock([component], scope=1).lock_id
    [lock] = store.ops.show_locks(table="web.sought")
    page.goto(f"{server.url}/#/locks")
    for found, hidden in [(f"pid {lock.pid}", "exclusive_write"), ("Exclusive Write", str(lock.since_ms))]:
        page.get_by_label("Search locks").fill(hidden)
        expect(page.get_by_text("No lock matches")).to_be_visible()
        page.get_by_label("Search locks").fill(found)
        expect(first_cells(page)).to_have_text([str(lock_id)])


def test_columns_named_by_numbers_keep_their_order(page, server, store):
    names = ["region", "2024", "2023", 'a":']
    store.create_table("web.years").append(pa.table({name: [1] for name in names}))
    page.goto(f"{server.url}/#/tables/web.years")
    expect(first_cells(section(page, "Schema"))).to_have_text(names)
    expect(show_rows(page, "").locator("th")).to_have_text(names)


def test_a_click_lands_although_the_locks_change_under_it(page, server):
    lock_id = server.lock("web.busy")
    page.goto(f"{server.url}/#/locks")
    button(page, f"Free lock {lock_id}").hover()
    page.mouse.down()
    # One would have the button drawn again, and the other would move it.
    server.lock("web.busier")
    waiting = server.lock("web.busy")
    with page.expect_response(lambda answer: "show_locks" in answer.url and f'"lock_id":{waiting},' in answer.text()):
        page.evaluate("document.dispatchEvent(new Event('refresh'))")
    page.evaluate("new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)))")
    page.mouse.up()
    expect(page.get_by_role("dialog")).to_contain_text(f"Free lock {lock_id}?")
    expect(section(page, "Waiting")).to_contain_text("web.busy")


def test_a_hung_server_is_offline_in_seconds_wherever_the_page_is_scrolled(page, server):
    page.clock.install()
    page.goto(f"{server.url}/#/tables/web.days")
    expect(page.locator("#connection")).to_have_text("Live")
    button(page, "Add a statistic").click()
    page.get_by_label("Value, as JSON").fill("1")
    server.process.send_signal(signal.SIGSTOP)
    try:
        button(page, "Save").click()
        expect(button(page, "Saving…")).to_be_disabled()
        page.clock.run_for(6000)
        # Far less than the 30 s that the page's own calls are given.
        expect(page.locator("#connection")).to_have_text("Offline", timeout=15_000)
        expect(page.get_by_role("banner")).not_to_be_in_viewport()
        expect(page.locator("#problem")).to_contain_text("does not answer")
        expect(page.locator("#problem")).to_be_in_viewport(ratio=1)
    finally:
        server.process.send_signal(signal.SIGCONT)
    expect(page.get_by_text("Saved custom-.")).to_be_visible()
    page.clock.run_for(2000)
    expect(page.locator("#connection")).to_have_text("Live")
    expect(page.locator("#problem")).to_be_hidden()


def test_a_dialog_goes_with_its_page(page, server):
    page.goto(f"{server.url}/#/tags")
    page.goto(f"{server.url}/#/tables/web.days")
    button(page, "Compact the table").click()
    expect(page.get_by_role("dialog")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("heading", level=1)).to_have_text("Tags")
    expect(page.locator("dialog")).to_have_count(0)


def test_long_values_are_cut_short_until_they_are_asked_for(page, server, store):
    long = "word " * 10_000 + "end"
    table = store.create_table("web.long", properties={"note": long})
    table.append(pa.table({"text": [long]}))
    table.update_statistics({"custom-long": long})
    page.goto(f"{server.url}/#/tables/web.long")
    expect(show_rows(page, "")).to_contain_text("word word")
    button(section(page, "Custom statistics"), "Show all of Value in row 1").click()
    expect(page.get_by_role("dialog")).to_contain_text(json.dumps(long))
    expect(button(page, "Close")).to_be_in_viewport()
    assert len(page.locator("main").inner_text()) < 2000
    assert not is_wider_than_the_window(page)


def test_the_keyboard_passes_a_long_list_in_a_few_presses(page, server):
    page.goto(f"{server.url}/#/tables/web.days")
    expect(row(page, "day=100")).to_be_attached()
    tab_to(page, "Next page of partitions")
    page.keyboard.press("Enter")
    tab_to(page, "Compact day=101")
    for key, day in [("ArrowDown", 102), ("End", 200), ("ArrowUp", 199), ("Home", 101)]:
        page.keyboard.press(key)
        expect(button(page, f"Compact day={day}")).to_be_focused()
    page.keyboard.press("Tab")
    expect(page.get_by_label("Filter rows, in SQL")).to_be_focused()


def test_it_fits_a_screen_of_320_pixels(page, guarded, store):
    user = "an-operator-with-a-long-name@example.com"
    store.ops.grant(user=user, privilege="admin")
    page.set_viewport_size({"width": 320, "height": 640})
    page.goto(f"{guarded.url}/#/tables/web.days")
    sign_in(page, store.ops.create_token(user=user))
    expect(show_rows(page, "")).to_contain_text("The first 100 rows")
    expect(row(page, "day=100")).to_be_attached()
    assert not is_wider_than_the_window(page)
    for link in page.get_by_role("navigation").get_by_role("link").all():
        link.click()
        expect(page.get_by_role("heading", level=1)).to_have_text(link.inner_text())
        expect(page.locator("main :is(table, .empty):visible").first).to_be_visible()
        expect(link).to_be_in_viewport(ratio=1)
        assert not is_wider_than_the_window(page)


def test_a_table_shows_its_key_deleted_rows_counts_and_tags(page, server, store):
    table = store.create_table("shop.orders", schema={"id": "int64", "total": "int64"}, primary_key=["id"])
    table.append(pa.table({"id": range(10), "total": range(10)}))
    store.tag("loaded", tables=[table.name], hold_history=True)
    store.tag("of-another", tables=["web.days"])
    table.upsert(pa.table({"id": [0, 1, 10], "total": [7, 7, 7]}))
    table.delete("id between 2 and 4")
    page.goto(f"{server.url}/#/tables/shop.orders")
    expect(page.locator(".facts")).to_contain_text(re.compile("Rows8Deleted rows in files5.*Primary keyid"))
    expect(first_cells(section(page, "Schema"))).to_have_text(["id primary key", "total"])
    history = section(page, "History")
    for operation, counts in [("append", "10 0 0"), ("upsert", "1 2 0"), ("delete", "0 0 3")]:
        expect(row(history.locator("tbody"), operation).locator(".number:not(.narrow)")).to_have_text(counts.split())
    expect(row(history, "append")).to_contain_text("loaded")
    expect(first_cells(section(page, "Tags"))).to_have_text(["loaded holds history"])

    table.compact()
    expect(page.locator(".facts")).to_contain_text("Deleted rows in files0")
    page.get_by_role("link", name="Tags").click()
    expect(row(page, "of-another")).to_contain_text("web.days")


def test_rows_are_previewed_with_a_filter(page, server, store):
    table = store.create_table("shop.items", primary_key=["id"])
    table.append(
        pa.table({"id": [1, 2, 3, 2**63 - 1], "name": ["a", "b", None, "d"], "sizes": [[1], [], None, [2, 3]]})
    )
    table.delete("id = 2")
    page.goto(f"{server.url}/#/tables/shop.items")
    expect(show_rows(page, "id > 1").locator("td")).to_have_text(["3", "NULL", "NULL", str(2**63 - 1), "d", "[2, 3]"])
    expect(show_rows(page, "nme = 'a'").get_by_role("alert")).to_contain_text("nme")
    expect(section(page, "Rows").locator("td")).to_have_count(0)
    expect(show_rows(page, "name = 'z'")).to_contain_text("No row matches")
    eventually(lambda: store.ops.count_open_txns() == 0)


def test_a_preview_is_bounded_and_keeps_to_the_callers_grants(guarded, store):
    store.create_table("hr.notes").append(pa.table({name: ["é" * 5000] * 100 for name in "abc"}))
    store.ops.grant(user="hal", privilege="read", database="hr")
    token = store.ops.create_token(user="hal")

    def preview(table, bearer=token, **more):
        headers = {"Authorization": f"Bearer {bearer}"}
        return guarded.request("POST", "/console/preview", {"table": table, **more}, headers)

    reply = preview("hr.notes")
    assert reply.json["more"] and len(reply.body) < 300_000
    assert reply.json["rows"][0] == ["é" * 1000 + "…"] * 3
    assert preview("web.days").refusal == preview("web.absent").refusal == (403, "permission_denied")
    assert preview("hr.notes", "wrong").refusal == (401, "unauthenticated")
    assert preview("hr.notes", limit=1000).refusal == (400, "invalid_argument")
    store.ops.revoke(user="hal", privilege="read", database="hr")
    assert preview("hr.notes").refusal == (403, "permission_denied")


def test_a_list_of_whole_and_fractional_numbers_is_of_floats_at_any_depth(page, server, store):
    table = store.create_table("web.measured")
    page.goto(f"{server.url}/#/tables/web.measured")
    add_statistic(
        page, "custom-a", '{"a": [1, 2.5], "b": [[1], [2, 0.5]], "c": [{"x": 1, "y": 2}, {"x": 1e2, "y": 3}]}'
    )
    expect(page.get_by_text("Saved custom-a.")).to_be_visible()
    floats = {"a": [1.0, 2.5], "b": [[1.0], [2.0, 0.5]], "c": [{"x": 1.0, "y": 2}, {"x": 100.0, "y": 3}]}
    assert repr(table.list_statistics()["custom-a"].value) == repr(floats)

    add_statistic(page, "custom-b", f"[0.5, {2**53 + 1}]")
    expect(page.get_by_role("dialog")).to_contain_text(f"no float is exactly {2**53 + 1}")
    assert "custom-b" not in table.list_statistics()
