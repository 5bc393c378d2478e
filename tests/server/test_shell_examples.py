"""The shell examples in the docs and in the command's help run as they stand, but for a free port."""

import re
import shlex
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import trustme

from pages import DOCS, run_shell_blocks
from serving import run


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flights = pa.table({"id": [1, 2, 3], "month": [1, 2, 7], "carrier": ["UA", "AA", "UA"], "dep_delay": [5, None, 9]})
    pq.write_table(flights, "flights.parquet")
    pq.write_table(flights.slice(1), "corrections.parquet")
    pq.write_to_dataset(flights, "archive", partition_cols=["month"])
    Path("planes.csv").write_text("tailnum,year,seats\nN10156,2004,55\nN102UW,NA,182\n")
    Path("events.jsonl").write_text('{"id": 1, "lsn": 7, "op": "D"}\n{"id": 2, "lsn": 8, "op": "U", "dep_delay": 4}\n')
    authority = trustme.CA()
    authority.cert_pem.write_to_path("ca.pem")
    issued = authority.issue_cert("localhost")
    issued.cert_chain_pems[0].write_to_path("chain.pem")
    issued.private_key_pem.write_to_path("key.pem")


@pytest.mark.parametrize(
    ("page", "expected"),
    [("command.md", "The store is sound."), ("loading.md", "01234,2024-01-31,1234.5"), ("server.md", "[1,2]")],
)
def test_a_pages_examples(page, expected, tmp_path):
    assert expected in run_shell_blocks(DOCS / page, tmp_path)


def test_the_examples_in_the_help(monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    commands = re.findall(r"^  (\w+)  ", run("-h").stdout, re.MULTILINE)
    pages = [run("-h"), *(run(command, "-h") for command in commands if command != "help")]
    examples = [example for page in pages for example in re.findall(r"^  txnstore (.*)", page.stdout, re.MULTILINE)]
    assert len(examples) > len(commands)
    for example in examples:
        only_parsed = re.search("^serve|--watch|postgresql://", example)
        finished = run(*shlex.split(example), *(["--help"] if only_parsed else []))
        # Some name an id or a time that this store never had.
        assert finished.returncode in ([0, 3] if re.match("abort|unlock|restore", example) else [0]), finished.stderr
