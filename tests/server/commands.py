"""Runs the command, and expects it to succeed or to fail."""

import json
import os
import pty
import subprocess
from contextlib import suppress

from serving import COMMAND, run


def text(*arguments, **options):
    finished = run(*arguments, **options)
    assert (finished.returncode, finished.stderr) == (0, "")
    return finished.stdout


def value(*arguments, **options):
    return json.loads(text(*arguments, "--json", **options))


def rows(*arguments, **options):
    return [json.loads(line) for line in text(*arguments, "--json", **options).splitlines()]


def failure(*arguments, **options):
    finished = run(*arguments, **options)
    assert finished.stdout == ""
    return finished.returncode, finished.stderr


def raw(*arguments, **options):
    """Its output as bytes."""
    return subprocess.check_output([COMMAND, *map(str, arguments)], **options)


def on_a_terminal(*arguments):
    """Its exit code, and all that it has shown."""
    (screen, terminal), shown = pty.openpty(), b""
    with subprocess.Popen([COMMAND, *map(str, arguments)], stdout=terminal, stderr=terminal) as command:
        os.close(terminal)
        with suppress(OSError):
            while more := os.read(screen, 4096):
                shown += more
    os.close(screen)
    return command.returncode, shown.decode().replace("\r\n", "\n")
