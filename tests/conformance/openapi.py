"""Turns each OpenAPI document in a folder into a pipeline, and checks it: openapi.py CULVERT FOLDER

Nothing is requested: only `init`, `check` and the drawing of the tree see the documents.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

IS_DOCUMENT = re.compile(r"""^\s*["']?(openapi|swagger)["']?\s*:""", re.MULTILINE)
HAS_OPERATIONS = re.compile(r"""^\s*["']?paths["']?\s*:""", re.MULTILINE)


def outcome(binary, document, pipeline):
    """Whether it passed, and what culvert said."""

    def culvert(*args, **env):
        return subprocess.run([binary, *args], capture_output=True, text=True, env=env)

    made = culvert("init", document)
    if not HAS_OPERATIONS.search(document.read_text()):
        return made.returncode == 2 and "no operations" in made.stderr, made.stderr
    drawn = culvert("call", document)
    if made.returncode or drawn.returncode:
        return False, made.stderr + drawn.stderr
    pipeline.write_text(made.stdout)
    secrets = dict.fromkeys(re.findall(r"\$\{(\w+)\}", made.stdout), "hush-hush")
    checked = culvert("check", pipeline, **secrets)
    return checked.returncode == 0, checked.stderr.removeprefix(f"culvert: {pipeline} ")


def main(binary, folder):
    files = sorted(f for f in Path(folder).rglob("*") if f.suffix in (".json", ".yaml", ".yml"))
    documents = [file for file in files if IS_DOCUMENT.search(file.read_text())]
    passed = 0
    with tempfile.TemporaryDirectory() as scratch:
        for document in documents:
            ok, said = outcome(binary, document, Path(scratch, "pipeline.yaml"))
            print(f"{'ok' if ok else 'FAIL'} {document.relative_to(folder)}: {said.strip()}")
            passed += ok
    print(f"{passed} of {len(documents)} passed")
    return 0 if documents and passed == len(documents) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 3 else __doc__)
