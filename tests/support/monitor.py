"""The --metrics server of a culvert that is running."""

import re
import subprocess
from http.client import HTTPConnection


class Monitor:
    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        """Reads the address from the first line of standard error."""
        assert process.stderr
        line = process.stderr.readline().decode()
        found = re.search(r"metrics are at (http://[^/]+)", line)
        assert found, line
        self.url = found[1]

    def get(self, path: str) -> tuple[int, str]:
        connection = HTTPConnection(self.url.removeprefix("http://"), timeout=30)
        connection.request("GET", path)
        with connection.getresponse() as reply:
            return reply.status, reply.read().decode()

    def samples(self) -> dict[str, float]:
        lines = [line for line in self.get("/metrics")[1].splitlines() if line[0] != "#"]
        return {name: float(value) for name, value in (line.rsplit(" ", 1) for line in lines)}
