"""What `txnstore maintain` says of files that stay."""

from serving import run


def test_a_property_and_a_dropped_tables_location_are_named(store, lake, tmp_path):
    spared = store.create_table("spared", properties={"no_cleanup": "true"})
    spared.append([{"n": 1}])
    spared.overwrite([{"n": 2}])
    store.create_table("own", location=tmp_path / "own").append([{"n": 1}])
    store.drop_table("own")
    lines = run("maintain", lake, "--retention", "0s").stdout.splitlines()
    assert [line for line in lines if line.startswith("Files of")] == [
        "Files of default.spared are held back by its property no_cleanup.",
        f"Files of the dropped table default.own stay in {tmp_path / 'own'}.",
    ]
