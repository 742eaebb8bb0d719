"""Runs the commands of the README and the tutorial, and compares what they print.

In a ```console block, "$ " starts a command, and the other lines are some of its output, in order,
with "..." for any text. Each line of a ```sh block is a command. A ```yaml block that starts with
"# NAME.yaml" is saved under that name. A server on loopback stands in for GitHub.
"""

import os
import re
import shutil
import signal
import subprocess
from contextlib import suppress

import pytest

from support.api import Reply
from support.binary import BINARY, ROOT

BLOCK = re.compile(r"^```(console|sh|yaml)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
MARK = "@@ next command"


def steps_of(text):
    """Yields each command with the lines that it should print."""
    for kind, block in BLOCK.findall(text):
        if name := kind == "yaml" and re.match(r"# (\S+\.yaml)\n", block):
            yield f"cat > {name[1]} <<'END'\n{block}END", []
        prompted = re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]
        for step in {"console": prompted, "sh": re.findall(r".+", block), "yaml": []}[kind]:
            command, *shown = step.replace("\\\n", "").splitlines()
            if not re.match(r"(sudo )?make\b", command):  # the tests are run by make
                assert not re.search(r"://(?!127\.0\.0\.1)", command), "it would leave loopback"
                yield command, shown


def run_in_one_shell(commands, culvert):
    """Returns the exit status, and the output of each command that began."""
    script = "".join(f"echo {MARK}\n{command}\n" for command in commands)
    env = culvert.env | {"TMPDIR": str(culvert.folder)}
    with (culvert.folder / "output").open("w+") as output:
        shell = subprocess.Popen(
            ["bash", "-e", "-c", script],
            cwd=culvert.folder,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            status = shell.wait(120)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
        output.seek(0)
        return status, output.read().split(f"{MARK}\n")[1:]


def github(request):
    """Two pages of one repository or issue each."""
    page = int(request.query.get("page", 1))
    item = {"name": f"r{page}", "owner": {"login": "curl"}, "updated_at": "2026-01-01T00:00:00Z"}
    link = {"link": '<?page=2>; rel="next"'} if page == 1 else {}
    return Reply([{"id": f"{request.path}/{page}", **item}], headers=link)


def read(page, serve):
    return (ROOT / page).read_text().replace("https://api.github.com", serve(github).url)


def test_the_pipeline_in_the_readme(culvert, serve):
    culvert.env["GITHUB_TOKEN"] = "a-token"
    blocks = BLOCK.findall(read("README.md", serve))
    summary = culvert.run(next(block for kind, block in blocks if kind == "yaml")).stderr
    assert "repos: received 2, written 2" in summary and "issues: received 4, written 4" in summary


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md"])
def test_commands(culvert, serve, page):
    shutil.copytree(ROOT / "examples", culvert.folder / "examples")
    (culvert.folder / "build").mkdir()
    (culvert.folder / "build/culvert").symlink_to(BINARY)
    culvert.env["PATH"] = f"{culvert.folder}/build:{culvert.env['PATH']}"
    steps = list(steps_of(read(page, serve)))
    assert steps
    status, outputs = run_in_one_shell([command for command, _ in steps], culvert)
    assert status == 0, f"{steps[len(outputs) - 1][0]}\n{outputs[-1]}"
    for (command, shown), output in zip(steps, outputs, strict=True):
        printed = iter(output.splitlines())
        for line in filter(lambda line: line.strip(". "), shown):
            pattern = ".*".join(map(re.escape, line.split("...")))
            assert any(re.fullmatch(pattern, got) for got in printed), f"{command}\n{output}"


def test_the_page_on_the_command_line_has_every_command_and_option(culvert):
    page = (ROOT / "docs/cli.md").read_text()
    names = re.findall(r"^  (?:culvert (\w+)|(-[\w-]+))", culvert("--help").stdout, re.MULTILINE)
    assert len(names) > 20
    assert [name for name in map("".join, names) if not re.search(f"`{name}[ `]", page)] == []
