"""The console in Chromium, on stores that start empty."""

import http.server
import threading

import pyarrow as pa
import pytest
from playwright.sync_api import expect

from console_fixtures import MARKUP, button, row, section, tab_to
from serving import eventually


def test_an_empty_store_says_so_until_something_happens(page, server, store):
    page.goto(server.url)
    empty = ["No transactions", "No locks", "No compactions", "No tags", "No tables yet"]
    for key, words in zip("23451", empty, strict=True):
        page.keyboard.press(key)
        expect(page.get_by_text(words, exact=True)).to_be_visible()

    store.create_table("air.flights").append(pa.table({"n": range(1234)}))
    expect(row(page, "air.flights")).to_contain_text("1,234")
    store.create_table("air.theirs", managed=False, location="elsewhere")
    expect(row(page, "air.theirs")).to_contain_text("stale")
    page.keyboard.press("/")
    page.keyboard.type("fli")
    expect(page.locator("tbody tr")).to_have_count(1)


def test_a_table_shows_its_schema_partitions_and_chart(page, server, store):
    table = store.create_table("air.flights", partition_keys=["month"])
    table.append(pa.table({"month": [2, 2, 2, 2, 10], "big": [2**63 - 1, 1, 2, None, 3]}))
    page.goto(f"{server.url}/#/tables/air.flights")
    expect(row(page, "big")).to_contain_text("9223372036854775807")
    expect(page.get_by_role("region", name="History").locator("tbody tr")).to_contain_text(["append500ada"])
    bars = page.get_by_role("img", name="Rows by partition").locator("rect")
    expect(bars).to_have_text(["month=2: 4 rows", "month=10: 1 row"])
    assert [bar.get_attribute("height") for bar in bars.all()] == ["100", "25"]

    store.drop_table("air.flights")
    expect(page.get_by_role("alert")).to_contain_text("air.flights")
    expect(row(page, "big")).to_be_hidden()


def test_a_blocker_is_found_and_ended_by_keyboard_alone(page, server, store):
    [txn] = store.ops.open_txns(user="etl", host="worker-1")
    held, waiting = server.lock("air.flights", txn_id=txn), server.lock("air.flights")
    page.goto(server.url)
    tab_to(page, "Locks")
    page.keyboard.press("Enter")
    expect(page.get_by_role("region", name="Waiting")).to_contain_text(f"lock {held} of transaction {txn} etl@worker-1")

    abort = f"Abort transaction {txn}, which holds lock {held}"
    tab_to(page, abort)
    server.lock("air.other")
    expect(row(page, "air.other")).to_be_visible()
    expect(button(page, abort)).to_be_focused()
    page.keyboard.press("Enter")
    page.keyboard.press("Escape")
    expect(button(page, abort)).to_be_focused()
    assert store.ops.count_open_txns() == 1

    for control, verb in [(None, "Abort"), (f"Free lock {waiting}", "Free")]:
        if control:
            tab_to(page, control)
        page.keyboard.press("Enter")
        tab_to(page, verb)
        page.keyboard.press("Enter")
        expect(page.get_by_text("Nobody is waiting")).to_be_visible()
    expect(row(page, "air.flights")).to_have_count(0)
    assert (store.ops.count_open_txns(), [lock.table for lock in store.ops.show_locks()]) == (0, ["air.other"])


def test_a_mutex_is_among_the_locks(page, server, store):
    store.ops.acquire_mutex("nightly-load")
    page.goto(f"{server.url}/#/locks")
    expect(row(page, "nightly-load")).to_contain_text("mutex")


def test_a_transaction_can_be_aborted(page, server, store):
    store.ops.open_txns(count=300)
    page.goto(f"{server.url}/#/transactions")
    expect(page.get_by_text("1 to 100 of 300 transactions")).to_be_visible()
    button(page, "Abort transaction 7").click()
    button(page, "Abort").click()
    expect(page.get_by_text("Aborted transaction 7.")).to_be_visible()
    assert 7 not in store.ops.get_open_txns().open


def test_a_compaction_can_be_started_and_followed(page, server, store):
    table = store.create_table("t", partition_keys=["p"])
    for _ in range(3):
        table.append(pa.table({"p": [1, 2], "n": [1, 2]}))
    page.goto(f"{server.url}/#/tables/t")
    for control, files in [("Compact p=1", 4), ("Compact the table", 2)]:
        button(page, control).click()
        button(page, "Compact").click()
        expect(page.locator(".facts")).to_contain_text(f"Files{files}")
    page.get_by_role("link", name="Compactions").click()
    expect(page.locator("tbody .badge")).to_have_text(["done"] * 2)


def test_custom_statistics_can_be_edited(page, server, store):
    table = store.create_table("t", partition_keys=["p"])
    table.append(pa.table({"p": [1], "n": [1]}))
    page.goto(f"{server.url}/#/tables/t")

    def save(value, name=None):
        if name:
            page.get_by_label("Name", exact=True).fill(name)
        page.get_by_label("Value, as JSON").fill(value)
        button(page, "Save").click()

    button(page, "Add a statistic").click()
    save("1", "no-prefix")
    expect(page.get_by_role("dialog")).to_contain_text("must begin with custom-")
    save("bare words", "custom-a")
    expect(page.get_by_role("dialog")).to_contain_text("must be JSON")
    exact = '{"long":9223372036854775807,"double":1.0}'
    save(exact)
    button(page, "Edit custom-a").click()
    expect(page.get_by_label("Value, as JSON")).to_have_value(exact)
    assert repr(table.list_statistics()["custom-a"].value) == repr({"long": 2**63 - 1, "double": 1.0})
    save('"other"')
    expect(row(page, "custom-a")).to_contain_text('"other"')

    button(page, "Add a statistic to p=1").click()
    save("true", "custom-b")
    expect(row(page, "p=1")).to_contain_text("custom-b = true")
    for control in ["Drop custom-b of p=1", "Drop custom-a"]:
        button(page, control).click()
        button(page, "Drop").click()
        expect(button(page, control)).to_have_count(0)
    assert list(table.list_statistics()) == list(table.list_partition_statistics()["p=1"])


@pytest.mark.parametrize("partition", [None, "p=1"])
def test_a_statistic_is_never_overwritten_unseen(page, server, store, partition):
    table = store.create_table("t", partition_keys=["p"])
    table.append(pa.table({"p": [1], "n": [1]}))

    def set_elsewhere(value):
        values = {"custom-a": value}
        table.update_partition_statistics({partition: values}) if partition else table.update_statistics(values)

    def stored():
        listed = table.list_partition_statistics()[partition] if partition else table.list_statistics()
        return listed["custom-a"].value

    def save_zero():
        page.get_by_label("Value, as JSON").fill("0")
        button(page, "Save").click()

    set_elsewhere(2**63 - 1)
    page.goto(f"{server.url}/#/tables/t")
    button(page, f"Add a statistic to {partition}" if partition else "Add a statistic").click()
    page.get_by_label("Name", exact=True).fill("custom-a")
    save_zero()
    expect(page.get_by_role("dialog")).to_contain_text("custom-a exists already")
    assert stored() == 2**63 - 1
    button(page, "Cancel").click()

    edit = button(page, f"Edit custom-a of {partition}" if partition else "Edit custom-a")
    edit.click()
    set_elsewhere(2**63 - 2)
    expect(row(page, "custom-a")).to_contain_text(str(2**63 - 2))
    save_zero()
    expect(page.get_by_role("dialog")).to_contain_text("custom-a has changed")
    assert stored() == 2**63 - 2
    button(page, "Cancel").click()

    edit.click()
    save_zero()
    expect(page.get_by_text("Saved custom-a.")).to_be_visible()
    assert stored() == 0

    expect(row(page, "custom-a")).not_to_contain_text(str(2**63 - 2))
    button(page, f"Drop custom-a of {partition}" if partition else "Drop custom-a").click()
    set_elsewhere(1)
    button(page, "Drop").click()
    expect(page.get_by_role("dialog")).to_contain_text("custom-a has changed")
    assert stored() == 1


def test_a_proxys_success_is_not_shown_as_the_servers(page, server, store):
    store.create_table("t")
    page.route("**/v1/update_statistics", lambda route: route.fulfill(body="null"))
    page.goto(f"{server.url}/#/tables/t")
    button(page, "Add a statistic").click()
    page.get_by_label("Value, as JSON").fill("1")
    button(page, "Save").click()
    expect(page.get_by_role("dialog")).to_contain_text("does not answer")


def test_a_hundred_thousand_partitions_are_fetched_a_page_at_a_time(page, server, store):
    table = store.create_table("t", partition_keys=["p"])
    table.update_partition_statistics({f"p={number:06}": {"custom-n": number} for number in range(100_000)})
    answers = []
    page.on("requestfinished", lambda request: answers.append(request))
    page.goto(f"{server.url}/#/tables/t")
    expect(row(page, "p=000099")).to_be_attached()
    page.get_by_label("Go to a partition").fill("p=099950")
    expect(row(page, "custom-n")).to_have_count(50)
    expect(page.get_by_text("99,951 to 100,000 of 100,000 partitions")).to_be_visible()
    expect(button(page, "Next page of partitions")).to_be_disabled()
    assert max(request.sizes()["responseBodySize"] for request in list(answers)) < 100_000


def test_names_show_as_text(page, server, store):
    table = store.create_table(f"a.{MARKUP}#?%", partition_keys=["p"], properties={MARKUP: MARKUP})
    table.append(pa.table({"p": [MARKUP], MARKUP: [MARKUP], "__proto__": [1]}))
    table.update_statistics({f"custom-{MARKUP}": MARKUP})
    store.tag(MARKUP)
    server.lock(table.name, txn_id=store.ops.open_txns(user=f"{MARKUP}\n\u202e")[0])
    page.goto(server.url)
    page.get_by_role("link", name=table.name).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(table.name)
    expect(row(page, f"custom-{MARKUP}")).to_be_visible()
    expect(row(page, "__proto__")).to_contain_text("int64")
    button(page, "Show rows").click()
    expect(section(page, "Rows").locator("td")).to_have_text([MARKUP, MARKUP, "1"])
    expect(section(page, "Tags")).to_contain_text(MARKUP)
    expect(page.locator("main img")).to_have_count(0)
    for key in "23":
        page.keyboard.press(key)
        expect(row(page, MARKUP + r"\u{a}\u{202e}")).to_be_visible()
        expect(page.locator("main img")).to_have_count(0)


def test_with_auth_it_asks_for_a_token_and_keeps_to_its_grants(page, serve, store, token_for):
    store.create_table("air.flights"), store.create_table("hr.salaries")
    page.goto(serve("--auth").url)

    def sign_in(token):
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")

    sign_in("wrong")
    expect(page.get_by_text("the token is wrong")).to_be_visible()
    sign_in(token_for("eve", "read", database="air"))
    expect(page.locator("tbody a")).to_have_text(["air.flights"])
    page.get_by_role("link", name="air.flights").click()
    button(page, "Add a statistic").click()
    page.get_by_label("Value, as JSON").fill("1")
    button(page, "Save").click()
    expect(page.get_by_role("dialog")).to_contain_text("needs the modify privilege")
    page.keyboard.press("Escape")
    button(page, "Sign out").click()
    page.reload()
    expect(page.get_by_label("Token")).to_be_focused()


def test_it_tells_when_the_server_is_away_and_comes_back(page, serve, store):
    server = serve()
    page.goto(server.url)
    expect(page.get_by_text("Live")).to_be_visible()
    server.process.kill()
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    server.process.wait()
    store.create_table("air.flights")
    serve(port=server.port)
    expect(row(page, "air.flights")).to_be_visible()
    expect(page.get_by_role("alert")).to_be_hidden()


def test_a_page_from_another_origin_can_do_nothing(page, server):
    class Blank(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Blank) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}")
        other.shutdown()
    attempt = "([url, options]) => fetch(url, options).then((answer) => answer.text(), () => '')"
    post = {"method": "POST", "body": "{}", "headers": {"Content-Type": "application/json"}}
    for path, options in [("v1/open_txns", post), ("v1/open_txns", {**post, "mode": "no-cors"}), ("metrics", {})]:
        assert page.evaluate(attempt, [f"{server.url}/{path}", options]) == ""
    eventually(lambda: server.log().count("another origin") == 3)
    assert server.call("count_open_txns") == 0

    page.set_content(f'<iframe src="{server.url}"></iframe>')
    assert page.frames[1].url.startswith("chrome-error:")
