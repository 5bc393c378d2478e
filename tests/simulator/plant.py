"""Plants each bug of bugs.toml in a copy of the sources, and demands that the simulator catches it."""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

import tomllib

ROOT = Path(__file__).resolve().parents[2]
COPY = ROOT / "target" / "planted"


def copy_sources() -> None:
    listed = subprocess.check_output(["git", "ls-files", "-z", "-co", "--exclude-standard"], cwd=ROOT, text=True)
    for name in filter(None, listed.split("\0")):
        if (ROOT / name).is_file():
            (COPY / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, COPY / name)


def first_violation(seeds: int) -> str | None:
    # A setting of its own keeps this build apart from the real one, should they share a build directory.
    apart = "--config=profile.dev.package.txnstore-core.debug=false"
    cargo = ["cargo", "run", apart, "--locked", "--quiet", "-p", "txnstore-simulator", "0", str(seeds)]
    run = subprocess.run(cargo, cwd=COPY, capture_output=True, text=True)
    if run.returncode not in (0, 1):
        sys.exit(f"the simulator did not run:\n{run.stderr}")
    return run.stdout.strip() if run.returncode else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1000, help="how many seeds each bug may take")
    parser.add_argument("--only", default="", help="plant only the bugs whose names hold these words")
    parser.add_argument("--check", action="store_true", help="only check that each bug still fits the sources")
    options = parser.parse_args()

    bugs = tomllib.loads(Path(__file__).with_name("bugs.toml").read_text())["bug"]
    if stale := [bug["name"] for bug in bugs if (ROOT / bug["file"]).read_text().count(bug["old"]) != 1]:
        sys.exit(f"in bugs.toml, `old` must occur once in its file: {stale}")
    if options.check:
        return

    copy_sources()
    missed, last_seed = [], 0
    for bug in (bug for bug in bugs if options.only in bug["name"]):
        sound = (ROOT / bug["file"]).read_text()
        (COPY / bug["file"]).write_text(sound.replace(bug["old"], bug["new"]))
        violation = first_violation(options.seeds)
        (COPY / bug["file"]).write_text(sound)
        print(f"{bug['name']}\n    {violation or 'MISSED'}", flush=True)
        if violation:
            last_seed = max(last_seed, int(violation.removeprefix("seed ").partition(":")[0]))
        else:
            missed.append(bug["name"])
    # A seed proves nothing about a bug if it fails without it too.
    if violation := first_violation(last_seed + 1):
        sys.exit(f"with no bug planted, {violation}")
    if missed:
        sys.exit(f"the simulator missed: {missed}")


if __name__ == "__main__":
    main()
