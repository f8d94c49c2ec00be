"""Every comparison of speed, one after another: `python -m benchmarks [--peers FOLDER]`.

It needs the extra `bench`. The peers that cannot share streamd's environment are installed into
FOLDER the first time.
"""

import argparse
import os
import subprocess
import sys
import venv
from pathlib import Path


def install_peers(folder):
    python, cynet = folder / "bin" / "python", folder / "cynet" / "cynet" / "bin" / "XgenESeSS"
    if not cynet.exists():
        venv.create(folder, with_pip=True)
        install = [python, "-m", "pip", "install", "-q"]
        subprocess.run([*install, "bytewax[kafka]", "quixstreams"], check=True)
        subprocess.run([*install, "--no-deps", "--target", folder / "cynet", "cynet"], check=True)
        cynet.chmod(0o755)
    return python, cynet


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, default=Path.home() / ".cache" / "streamd" / "peers")
    python, cynet = install_peers(parser.parse_args().peers.resolve())
    for name, *options in (
        ["counting"],
        ["automata", "--cynet", cynet],
        ["analyze"],
        ["influence"],
        ["daemon", "--peers", python],
        ["alarm_scale"],
        ["sizing"],
        ["interfaces"],
        ["formats"],
        ["files"],
    ):
        print(f"\n## {name}\n", flush=True)
        command = [sys.executable, "-m", f"benchmarks.{name}", *options]
        subprocess.run(command, check=True, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})


if __name__ == "__main__":
    main()
