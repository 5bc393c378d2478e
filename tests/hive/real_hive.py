"""Apache Hive's own TxnStore on a private PostgreSQL server, for the differential test and the benchmark."""

from __future__ import annotations

import os
import shutil
import subprocess
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from postgres import Postgres

VERSION = "4.0.1"
ROOT = Path(__file__).resolve().parents[2]
HOME = ROOT / "target" / f"hive-{VERSION}"

_RELEASE = HOME / f"apache-hive-metastore-{VERSION}-bin"
_SCHEMA = _RELEASE / "scripts/metastore/upgrade/postgres/hive-schema-4.0.0.postgres.sql"
# The release leaves these to a Hadoop installation.
_HADOOP_JARS = [
    "org.apache.hadoop:hadoop-client-api:3.3.6",
    "org.apache.hadoop:hadoop-client-runtime:3.3.6",
    "org.apache.hadoop:hadoop-hdfs:3.3.6",
    "com.google.code.gson:gson:2.9.0",
    "commons-collections:commons-collections:3.2.2",
    "javax.servlet:javax.servlet-api:3.1.0",
    "org.apache.httpcomponents:httpclient:4.5.13",
    "org.slf4j:slf4j-api:1.7.36",
]


def program(name: str, package: str) -> str:
    found = shutil.which(name)
    if found is None:
        raise SystemExit(f"{name} is missing; install Debian's {package}")
    return found


def download(artifact: str, directory: Path) -> None:
    maven = [program("mvn", "maven"), "--batch-mode", "--quiet", "-Djansi.noreset=true", "dependency:copy"]
    subprocess.run([*maven, f"-Dartifact={artifact}", f"-DoutputDirectory={directory}"], cwd=directory, check=True)


def _install() -> None:
    finished = HOME / "installed"
    if finished.exists() and finished.read_text().split() == _HADOOP_JARS:
        return
    HOME.mkdir(parents=True, exist_ok=True)
    download(f"org.apache.hive:hive-standalone-metastore-server:{VERSION}:tar.gz:bin", HOME)
    with tarfile.open(HOME / f"hive-standalone-metastore-server-{VERSION}-bin.tar.gz") as release:
        release.extractall(HOME, filter="data")
    for artifact in _HADOOP_JARS:
        if not (_RELEASE / "lib" / "{1}-{2}.jar".format(*artifact.split(":"))).exists():
            download(artifact, _RELEASE / "lib")
    finished.write_text("\n".join(_HADOOP_JARS))


def java_command(source: Path) -> list[str]:
    """Compiles a program against Hive, which is fetched the first time, and gives the command that runs it."""
    _install()
    classes = HOME / "classes" / source.stem
    class_path = os.pathsep.join([str(classes), str(_RELEASE / "lib" / "*")])
    sources = ["-sourcepath", os.pathsep.join([str(source.parent), str(Path(__file__).parent)]), str(source)]
    compiler = [program("javac", "default-jdk-headless"), "-proc:none", "-nowarn", "-cp", class_path]
    subprocess.run([*compiler, "-d", str(classes), *sources], check=True)
    logging = f"-Dlog4j.configurationFile={Path(__file__).with_name('log4j2.properties')}"
    return [program("java", "default-jdk-headless"), logging, "-cp", class_path, source.stem]


@contextmanager
def postgres(*, durable: bool) -> Iterator[tuple[Postgres, str]]:
    """Runs a server with Hive's schema, and gives it with its JDBC URL."""
    _install()
    with Postgres(durable=durable) as server:
        server.sql(_SCHEMA.read_text())
        yield server, f"jdbc:postgresql://127.0.0.1:{server.port}/postgres"
