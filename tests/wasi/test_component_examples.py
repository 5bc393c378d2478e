"""The component and its examples, in a blank project outside the checkout."""

import re
import shutil
import subprocess
import sys

import hosting
import pytest
from hosting import ROOT

import txnstore

pytestmark = pytest.mark.timeout(300, func_only=True)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    hosting.make("component")
    root = tmp_path_factory.mktemp("project")
    (root / "dist").mkdir()
    shutil.copy(ROOT / "dist" / "txnstore.wasm", root / "dist")
    project = root / "examples" / "wasi"
    shutil.copytree(ROOT / "examples" / "wasi", project, ignore=shutil.ignore_patterns("node_modules", "transpiled"))
    run(project, "npm", "ci", "--ignore-scripts")
    run(project, "npm", "run", "transpile")
    return project


def run(project, *command):
    return subprocess.run(command, cwd=project, stdout=subprocess.PIPE, text=True, check=True).stdout


def test_each_runtime_carries_on_with_the_others_store(project, tmp_path):
    for turn, command in enumerate([[sys.executable, "engine.py"], ["node", "engine.mjs"]] * 2, 1):
        assert run(project, *command, tmp_path).splitlines()[:3] == [
            f"transaction {turn}: lock acquired, write id {turn}",
            f"count(*) = {turn * 1000}",
            "max(dep_delay) = 1301",
        ]
    with txnstore.open(tmp_path / "lake") as native:
        assert native.ops.aggregate("air.flights", ["count(*)"]) == {"count(*)": 4000}


def test_each_runtime_carries_on_with_the_others_rows(project, tmp_path):
    orders = []
    for first, command in [(1, [sys.executable, "main.py"]), (4, ["node", "main.mjs"])]:
        orders += [f"{first} 2025-03-02 paid 5.00", f"{first + 2} 2025-03-01 open 19.99"]
        *lines, refusal = run(project, *command, tmp_path).splitlines()
        assert lines == ["compaction wrote 1 file", *orders]
        assert refusal.startswith('invalid-argument: column "total": row 0')
    with txnstore.open(tmp_path / "lake") as native:
        assert sorted(native.table("shop.orders").scan().to_arrow()["id"].to_pylist()) == [1, 3, 4, 6]
    assert len(list(tmp_path.rglob("*.parquet"))) == 1


def test_values_and_errors_under_jco(project, tmp_path):
    shutil.copy(ROOT / "tests" / "wasi" / "exact_values.mjs", project)
    assert run(project, "node", "exact_values.mjs", tmp_path) == "2n\n"


def test_the_guides_examples(project):
    examples = re.findall(r"^```js\n(.*?)^```", (ROOT / "docs" / "wasi.md").read_text(), re.DOTALL | re.MULTILINE)
    printed = run(project, "node", "--input-type=module", "--eval", "".join(examples))
    assert printed == '[{"id":1,"name":"a"},{"id":3,"name":"c"}]\nacquired\n[]\n'
