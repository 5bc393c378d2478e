"""Every example in the README, the docs and ``examples`` runs as it stands."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if "```python" in page.read_text()]
# `make demo` runs the demo, and flights.py is no program.
PROGRAMS = [path for path in sorted(ROOT.glob("examples/*.py")) if path.name not in ("demo.py", "flights.py")]


def run(arguments, directory):
    finished = subprocess.run([sys.executable, *arguments], cwd=directory, capture_output=True, text=True, check=False)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


def code_of(page):
    return "\n".join(re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run_in_order(page, tmp_path):
    run(["-c", code_of(page)], tmp_path)


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.name)
def test_an_example_runs(program, tmp_path):
    run([program], tmp_path)


def test_the_readmes_example_can_be_run_twice(tmp_path):
    for count in [4, 8]:
        assert f"{{'count(*)': {count}, 'max(dep_delay)': 1301}}" in run(["-c", code_of(ROOT / "README.md")], tmp_path)


def test_the_packages_own_example_is_right(tmp_path):
    assert run(["-c", "import doctest, txnstore; print(*doctest.testmod(txnstore))"], tmp_path).split() == ["0", "5"]
