"""A real S3-compatible server: SeaweedFS, whose program is `weed`."""

import contextlib
import shutil
import socket
import subprocess

import fsspec

from tests.servers import free_port, require, wait_for


@contextlib.contextmanager
def s3_bucket(folder, bucket):
    """Yields the environment that points a process at the server."""
    require("weed")
    folder.mkdir()
    ports = {
        f"{role}.port{kind}": free_port()
        for role in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    }
    options = [f"-{name}={port}" for name, port in ports.items()]
    options += ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3.port.iceberg=0", "-volume.max=20"]
    options += ["-master.volumeSizeLimitMB=16", "-master.telemetry=false", "-volume.minFreeSpace=0"]
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    keys = {"AWS_ACCESS_KEY_ID": "streamd", "AWS_SECRET_ACCESS_KEY": "only-for-tests"}
    with (folder / "weed.log").open("w") as log:
        command = [shutil.which("weed"), "server", "-s3", f"-dir={folder}", *options]
        server = subprocess.Popen(command, cwd=folder, env=keys, stdout=log, stderr=log)
    try:
        wait_for(lambda: socket.create_connection(("127.0.0.1", ports["s3.port"])).close() or True)
        key, secret = keys.values()
        fsspec.filesystem("s3", endpoint_url=endpoint, key=key, secret=secret).mkdir(bucket)
        yield keys | {"AWS_ENDPOINT_URL": endpoint, "AWS_DEFAULT_REGION": "us-east-1"}
    finally:
        server.kill()
        server.wait()
