"""The shell examples in the docs and in the command's help run as they stand, but for a free port."""

import os
import re
import shlex
import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import trustme

from serving import COMMAND, run

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flights = pa.table({"id": [1, 2, 3], "month": [1, 2, 7], "carrier": ["UA", "AA", "UA"], "dep_delay": [5, None, 9]})
    pq.write_table(flights, "flights.parquet")
    pq.write_table(flights.slice(1), "corrections.parquet")
    pq.write_to_dataset(flights, "archive", partition_cols=["month"])
    authority = trustme.CA()
    authority.cert_pem.write_to_path("ca.pem")
    issued = authority.issue_cert("localhost")
    issued.cert_chain_pems[0].write_to_path("chain.pem")
    issued.private_key_pem.write_to_path("key.pem")


@pytest.mark.parametrize(("page", "expected"), [("command.md", "The store is sound."), ("server.md", "[1,2]")])
def test_a_pages_examples(page, expected):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    blocks = re.findall(r"^```sh\n(.*?)^```", (DOCS / page).read_text(), re.DOTALL | re.MULTILINE)
    script = 'curl() { command curl --fail --noproxy "*" "$@"; }\n' + "".join(blocks).replace("8090", str(port))
    settings = {"PATH": f"{Path(COMMAND).parent}:{os.environ['PATH']}", "TXNSTORE_HTTP": f"127.0.0.1:{port}"}
    with (
        open("output", "w") as output,
        subprocess.Popen(
            ["bash", "-ec", script], env=os.environ | settings, stdout=output, start_new_session=True
        ) as bash,
    ):
        try:
            assert bash.wait() == 0
        finally:
            with suppress(ProcessLookupError):
                os.killpg(bash.pid, signal.SIGKILL)
    assert expected in Path("output").read_text()


def test_the_examples_in_the_help(monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    commands = re.findall(r"^  (\w+)  ", run("-h").stdout, re.MULTILINE)
    pages = [run("-h"), *(run(command, "-h") for command in commands if command != "help")]
    examples = [example for page in pages for example in re.findall(r"^  txnstore (.*)", page.stdout, re.MULTILINE)]
    assert len(examples) > len(commands)
    for example in examples:
        never_ends = example.startswith("serve") or "--watch" in example
        finished = run(*shlex.split(example), *(["--help"] if never_ends else []))
        # Some name an id or a time that this store never had.
        assert finished.returncode in ([0, 3] if re.match("abort|unlock|restore", example) else [0]), finished.stderr
