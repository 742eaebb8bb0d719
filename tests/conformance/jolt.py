"""Runs Jolt's own fixtures: jolt.py CULVERT FOLDER

The folder is jolt-core/src/test/resources/json in https://github.com/bazaarvoice/jolt, at 0.1.8.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

REFUSED = object()
# A folder's operations, by the key of their result in a fixture. None is a whole chain.
OPERATIONS = {
    "shiftr": {"expected": "shift"},
    "defaultr": {"expected": "default"},
    "removr": {"expected": "remove"},
    "cardinality": {"expected": "cardinality"},
    "chainr/integration": {"expected": None},
    "modifier": {
        "OVERWRITR": "modify-overwrite-beta",
        "DEFAULTR": "modify-default-beta",
        "DEFINR": "modify-define-beta",
    },
}
BAD_SPECS = {"negativeTestCases.json", "failCardinalityType.json", "specThatShouldFail.json"}
NEEDS_JAVA_CLASSES = {"labelsLookupTest.json"}


def load(path):
    string_or_comment = r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*(?s:.*?)\*/'
    return json.loads(re.sub(string_or_comment, lambda found: found[1] or "", path.read_text()))


def cases_in(path, operations):
    fixture = load(path)
    units = [{"spec": spec} for spec in fixture] if isinstance(fixture, list) else [fixture]
    for unit in units:
        for key, operation in operations.items():
            chain = [{"operation": operation, "spec": unit["spec"]}] if operation else unit["spec"]
            settings = {"spec": chain, "context": unit.get("context")}
            if path.name in BAD_SPECS:
                yield settings, {}, REFUSED
            elif key in unit:
                yield settings, unit["input"], unit[key]


def fault(binary, settings, document, expected, sort_keys=True):
    """What is wrong with culvert's answer, or None."""
    command = [binary, "eval", "jolt", json.dumps(settings)]
    done = subprocess.run(command, input=json.dumps(document), capture_output=True, text=True)
    if done.returncode != (2 if expected is REFUSED else 0):
        return f"exit {done.returncode}: {done.stderr}"
    if expected is REFUSED:
        return None
    got, wanted = (json.dumps(v, sort_keys=sort_keys) for v in (json.loads(done.stdout), expected))
    return None if got == wanted else f"gave {got}, not {wanted}"


def main(binary, folder):
    before, after = (load(Path(folder, f"sortr/simple/{n}.json")) for n in ("input", "output"))
    results = [("sortr", fault(binary, [{"operation": "sort"}], before, after, sort_keys=False))]
    for name, operations in OPERATIONS.items():
        for path in sorted(Path(folder, name).rglob("*.json")):
            if path.name not in NEEDS_JAVA_CLASSES:
                faults = [fault(binary, *case) for case in cases_in(path, operations)]
                results += [(path, problem) for problem in faults or ["it holds no case"]]
    failures = [f"FAIL {name}: {problem.strip()}" for name, problem in results if problem]
    print(*failures, f"{len(results) - len(failures)} of {len(results)} passed", sep="\n")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 3 else __doc__)
