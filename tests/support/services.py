"""Other people's servers, run on a free loopback port for as long as a `with` block lasts."""

import shutil
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

START_SECONDS = 60


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def service(command: Sequence[object], port: int, folder: Path) -> Iterator[None]:
    """Runs the command in the folder, with its log there, and waits until it listens."""
    log = folder / f"service-{port}.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            list(map(str, command)),
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    try:
        deadline = time.monotonic() + START_SECONDS
        while not is_listening(port):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()}")
            time.sleep(0.02)
        yield
    finally:
        process.kill()
        process.wait()


@contextmanager
def nginx(http: str, port: int, folder: Path, main: str = "") -> Iterator[None]:
    """Runs nginx as one process of this user. http and main are directives for those contexts."""
    buffers = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    config = folder / f"nginx-{port}.conf"
    config.write_text(f"""
        {main}
        daemon off; master_process off; pid nginx-{port}.pid; error_log stderr;
        events {{ worker_connections 4096; }}
        http {{
            access_log off; default_type application/json;
            {" ".join(f"{name}_temp_path {name};" for name in buffers)}
            {http}
        }}""")
    program = shutil.which("nginx") or "/usr/sbin/nginx"
    with service([program, "-p", folder, "-c", config], port, folder):
        yield


def certificate(folder: Path, name: str, issuer: str | None = None, host: str = "") -> None:
    """Writes NAME.pem and NAME.key: a CA, or a leaf that the issuer signs for "IP:…" or "DNS:…"."""
    command = "openssl req -x509 -days 2 -noenc -newkey ec -pkeyopt ec_paramgen_curve:P-256"
    command += f" -subj /CN={name} -keyout {name}.key -out {name}.pem"
    if issuer:
        command += f" -CA {issuer}.pem -CAkey {issuer}.key -addext basicConstraints=CA:FALSE"
    if host:
        command += f" -addext subjectAltName={host}"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
