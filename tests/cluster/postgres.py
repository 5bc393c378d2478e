"""A private PostgreSQL server on loopback. Run as a program, it prints its URL and serves until its input ends."""

from __future__ import annotations

import itertools
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

ROOT = Path(__file__).resolve().parents[2]
PASSWORD = "not-for-any-log"


def required(program: str) -> Path:
    """Installs it if it is missing."""
    return Path(subprocess.check_output([ROOT / "tools/scripts/require", program], text=True).strip())


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


class Postgres:
    """The user ``hive`` needs no password, and ``txnstore`` needs one."""

    def __init__(
        self, *, durable: bool = True, tls: tuple[Path, Path] | None = None, standby_of: Postgres | None = None
    ) -> None:
        self.port, self._programs, self._names = free_port(), required("postgresql").resolve().parent, itertools.count()
        self._directory = tempfile.TemporaryDirectory(prefix="txnstore-postgres-")
        self._data = Path(self._directory.name)
        # PostgreSQL refuses to run as root.
        self._owner = "postgres" if os.geteuid() == 0 else None
        self._give_away(self._data)
        if standby_of:
            self._run("pg_basebackup", "-d", standby_of._as_admin("postgres"), "-RD.", "--no-sync", "-cfast")
        else:
            self._run("initdb", "--no-sync", "--auth=trust", "--username=hive", "--encoding=UTF8", "--locale=C", ".")
        rules = [
            "all hive 127.0.0.1/32 trust",
            "replication hive 127.0.0.1/32 trust",
            "all all 127.0.0.1/32 scram-sha-256",
        ]
        self.put("pg_hba.conf", "".join(f"host {rule}\n" for rule in rules))
        for source, name in zip(tls or (), ["server.crt", "server.key"], strict=False):
            self.put(name, source.read_text())
        self.configure(listen_addresses="127.0.0.1", port=self.port, unix_socket_directories="")
        self.configure(max_connections=200, fsync=durable, ssl=bool(tls))
        self.start()
        if not standby_of:
            self.sql(f"create user txnstore password '{PASSWORD}' createdb")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._directory:
            self.crash()

    def put(self, name: str, text: str) -> None:
        """Writes a file of the server's, which it reads when it next starts."""
        (self._data / name).write_text(text)
        (self._data / name).chmod(0o600)
        self._give_away(self._data / name)

    def configure(self, **settings: object) -> None:
        with (self._data / "postgresql.auto.conf").open("a") as file:
            file.writelines(f"{name} = '{value}'\n" for name, value in settings.items())

    def restart(self) -> None:
        self._run("pg_ctl", "restart", "-D", ".", "-l", "server.log", "-m", "fast")

    @contextmanager
    def holding(self, lock: str, database: str) -> Iterator[None]:
        """Holds the advisory lock with these arguments, in a session that is no server's."""
        command = [str(self._programs / "psql"), "-XAtq", self._as_admin(database)]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as session:
            assert session.stdout
            print(f"select pg_advisory_lock({lock});", file=session.stdin, flush=True)
            session.stdout.readline()
            yield
        assert session.returncode == 0

    def accepts(self, url: str) -> bool:
        """Whether libpq connects."""
        command = [str(self._programs / "psql"), "-Xw", url, "-c", "select"]
        return subprocess.run(command, capture_output=True, check=False).returncode == 0

    def start(self) -> None:
        self._run("pg_ctl", "start", "-D", ".", "-l", "server.log")

    def crash(self) -> None:
        self._run("pg_ctl", "stop", "-D", ".", "-m", "immediate")

    def sql(self, statements: str, database: str = "postgres") -> str:
        return self._run("psql", "-XAtq", "-v", "ON_ERROR_STOP=1", self._as_admin(database), stdin=statements).strip()

    def dump(self, database: str) -> str:
        script = self._run("pg_dump", "--no-owner", self._as_admin(database))
        # An older psql does not know these.
        return re.sub(r"^\\(un)?restrict .*", "", script, flags=re.MULTILINE)

    def new_database(self) -> str:
        """Its URL, for a user who owns it and is no superuser."""
        name = f"lake{next(self._names)}"
        self.sql(f"create database {name} owner txnstore")
        return f"postgresql://txnstore:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def _as_admin(self, database: str) -> str:
        return f"postgresql://hive@127.0.0.1:{self.port}/{database.rpartition('/')[2]}"

    def _give_away(self, path: Path) -> None:
        if self._owner:
            shutil.chown(path, self._owner)

    def _run(self, program: str, *arguments: str, stdin: str = "") -> str:
        command = [str(self._programs / program), *arguments]
        return subprocess.check_output(command, user=self._owner, cwd=self._data, input=stdin, text=True)


if __name__ == "__main__":
    with Postgres(durable=False) as server:
        print(server.new_database(), flush=True)
        sys.stdin.read()
