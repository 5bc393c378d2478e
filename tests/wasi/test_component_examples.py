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
    for turn, command in enumerate([[sys.executable, "main.py"], ["node", "main.mjs"]] * 2, 1):
        assert run(project, *command, tmp_path).splitlines()[:3] == [
            f"transaction {turn}: lock acquired, write id {turn}",
            f"count(*) = {turn * 1000}",
            "max(dep_delay) = 1301",
        ]
    with txnstore.open(tmp_path / "lake") as native:
        assert native.ops.aggregate("air.flights", ["count(*)"]) == {"count(*)": 4000}


def test_values_and_errors_under_jco(project, tmp_path):
    shutil.copy(ROOT / "tests" / "wasi" / "exact_values.mjs", project)
    assert run(project, "node", "exact_values.mjs", tmp_path) == "2n\n"


def test_the_guides_example(project):
    [code] = re.findall(r"^```js\n(.*?)^```", (ROOT / "docs" / "wasi.md").read_text(), re.DOTALL | re.MULTILINE)
    assert run(project, "node", "--input-type=module", "--eval", code) == "acquired\n[]\n"
