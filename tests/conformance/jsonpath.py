"""Runs the JSONPath Compliance Test Suite: jsonpath.py CULVERT CTS_JSON

The suite is cts.json in https://github.com/jsonpath-standard/jsonpath-compliance-test-suite.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path


def fault(binary, case, file):
    """What is wrong with culvert's answer, or None."""
    file.write_bytes(case["selector"].encode(errors="surrogatepass") + b"\n")
    done = subprocess.run(
        [binary, "eval", "jsonpath", "-f", file],
        input=json.dumps(case.get("document")),
        capture_output=True,
        text=True,
    )
    if done.returncode != (2 if case.get("invalid_selector") else 0):
        return f"exit {done.returncode}: {done.stdout}{done.stderr}"
    if case.get("invalid_selector"):
        return None
    # As text, because in Python True == 1.
    allowed = [json.dumps(result) for result in case.get("results") or [case["result"]]]
    return None if json.dumps(json.loads(done.stdout)) in allowed else f"gave {done.stdout}"


def main(binary, suite):
    cases = json.loads(Path(suite).read_text())["tests"]
    passed = 0
    with tempfile.TemporaryDirectory() as folder:
        for case in cases:
            if problem := fault(binary, case, Path(folder, "selector")):
                print(f"FAIL {case['name']}: {case['selector']!r} {problem.strip()}")
            else:
                passed += 1
    print(f"{passed} of {len(cases)} passed")
    return 0 if cases and passed == len(cases) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 3 else __doc__)
