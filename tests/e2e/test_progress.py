"""What a run shows on a terminal."""

import os
import pty
import re
import subprocess
import termios
import threading
from contextlib import suppress

import pytest

from support.api import Reply, in_turn
from support.lists import page_of, pipeline, rows

SEQUENCE = re.compile(r"\x1b\[(\d*)([AJm])|(.)", re.DOTALL)


def screen_of(text):
    """The lines that a terminal of any height and width would be left with."""
    lines, row, column = [""], 0, 0
    for count, command, char in SEQUENCE.findall(text):
        if command == "A":
            row -= int(count)
        elif command == "J":
            lines[row:] = [lines[row][:column]]
        elif char == "\r":
            column = 0
        elif char == "\n":
            row += 1
            lines += [""] * (row == len(lines))
        elif char:
            lines[row] = lines[row][:column].ljust(column) + char + lines[row][column + 1 :]
            column += 1
    return [line for line in lines if line]


def watch(culvert, config, columns, wanted, seen, **streams):
    """Runs it on a terminal, and sets seen once that has shown what is wanted."""
    reader, writer = pty.openpty()
    termios.tcsetwinsize(writer, (24, columns))
    name = culvert.write("p.yaml", config)
    process = culvert.start("run", name, **{"stdout": writer, "stderr": writer, **streams})
    os.close(writer)
    text = ""
    with suppress(OSError):  # Linux's end of file
        while chunk := os.read(reader, 65536):
            text += chunk.decode()
            if re.search(wanted, text):
                seen.set()
    os.close(reader)
    assert process.wait() == 0
    return text


@pytest.mark.parametrize(
    ("columns", "env", "wanted"),
    [
        (80, {}, r"rows  \S+\[#{10}\.{10}\]\S+  50%  20 records  \d+/s  \S+ left  \S+1 retry"),
        (80, {"NO_COLOR": "1"}, r"rows  \[#{10}\.{10}\]  50%  20 records"),
        (24, {}, r"rows  50%  20 records\r"),
    ],
)
def test_progress_makes_way_for_records_and_messages(culvert, serve, columns, env, wanted):
    seen = threading.Event()
    faults = {"10": Reply("busy", 503), "30": Reply("busy", 503)}

    def handler(request):
        if request.query["offset"] == "20":
            seen.wait(20)
        return faults.pop(request.query["offset"], None) or page_of(rows(40), request)

    config = pipeline(serve(handler), "offset-total", http={"concurrency": 1})
    config["streams"]["more"] = {"from": "rows", "to": "none"}
    culvert.env |= {"TERM": "xterm", **env}
    text = watch(culvert, config, columns, wanted, seen)
    assert seen.is_set()
    assert ("\x1b[3" in text) == (not env and columns == 80)
    screen = screen_of(text)
    records = [line for line in screen if not line.startswith("culvert: ")]
    assert records == [f'{{"id":{n}}}' for n in range(40)]
    assert len(screen) == 44 and screen[-2].startswith("culvert: rows: total 40, received 40")


@pytest.mark.parametrize(
    ("term", "streams", "is_live"),
    [("xterm", {}, True), ("dumb", {}, False), ("xterm", {"stdout": subprocess.PIPE}, False)],
)
def test_a_wait_is_shown_where_it_can_be_redrawn(culvert, serve, term, streams, is_live):
    api = serve(in_turn(Reply(status=429, headers={"retry-after": "0.7"}), rows(1)))
    culvert.env["TERM"] = term
    text = watch(culvert, pipeline(api), 80, "", threading.Event(), **streams)
    assert ("rate limit, waiting 1s" in text) == is_live
    assert ("\x1b" in text) == is_live
