"""A private S3 on loopback: SeaweedFS."""

from __future__ import annotations

import itertools
import json
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Self

from pyarrow import fs

from postgres import free_port, required

ACCESS_KEY, SECRET_KEY = "access-not-for-any-log", "secret-not-for-any-log"
BUCKET = "lake"


class Seaweed:
    def __init__(self) -> None:
        self._directory, self._names = tempfile.TemporaryDirectory(prefix="txnstore-s3-"), itertools.count()
        data = Path(self._directory.name)
        keys = [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]
        identity = {"name": "tests", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}
        (data / "s3.json").write_text(json.dumps({"identities": [identity]}))
        ports = {
            f"{part}.port{kind}": free_port() for part in ["master", "volume", "filer", "s3"] for kind in ["", ".grpc"]
        }
        flags = {"ip": "127.0.0.1", "ip.bind": "127.0.0.1", "s3.ip.bind": "127.0.0.1", "dir": data, **ports}
        flags |= {"s3": "true", "s3.config": data / "s3.json", "s3.port.iceberg": 0, "master.telemetry": "false"}
        flags |= {"master.volumeSizeLimitMB": 1024, "volume.max": 100, "master.raftHashicorp": "true"}
        command = [str(required("seaweedfs")), "server", *(f"-{name}={value}" for name, value in flags.items())]
        with open(data / "log", "w") as log:
            self._process = subprocess.Popen(command, cwd=data, stdout=log, stderr=log)
        self.port = ports["s3.port"]
        self.endpoint = f"http://127.0.0.1:{self.port}"
        self.options = {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
            "AWS_REGION": "us-east-1",
        }
        self.files = fs.S3FileSystem(
            access_key=ACCESS_KEY,
            secret_key=SECRET_KEY,
            region="us-east-1",
            endpoint_override=self.endpoint,
            allow_bucket_creation=True,
        )
        self._make_bucket(data / "log")

    def _make_bucket(self, log: Path) -> None:
        deadline = time.monotonic() + 120
        while True:
            try:
                self.files.create_dir(BUCKET)
                self.files.open_output_stream(f"{BUCKET}/ready").close()
                return
            except OSError as error:
                if self._process.poll() is not None or time.monotonic() > deadline:
                    said = log.read_text()
                    self.__exit__()
                    raise RuntimeError(f"SeaweedFS did not start:\n{said[-3000:]}") from error
                time.sleep(0.2)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._directory, self._process:
            self._process.kill()

    def new_prefix(self) -> str:
        return f"s3://{BUCKET}/warehouse{next(self._names)}"

    def objects(self, url: str) -> list[str]:
        """The names below a table's URL, but for the store's marks."""
        return [name for name in self.everything(url) if not name.startswith("_txnstore/")]

    def everything(self, url: str) -> list[str]:
        path = url.removeprefix("s3://")
        found = self.files.get_file_info(fs.FileSelector(path, allow_not_found=True, recursive=True))
        return sorted(file.path.removeprefix(f"{path}/") for file in found if file.is_file)
