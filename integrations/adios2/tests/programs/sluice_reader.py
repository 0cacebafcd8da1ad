"""sluice_reader.py SLUICE STREAM: what Sluice's Python, `SLUICE ls` and `SLUICE watch` see."""

import json
import subprocess
import sys

import sluice

program, name = sys.argv[1:]


def tool(*arguments):
    return json.loads(subprocess.check_output([program, *arguments, "--json", name]))


with sluice.Reader(name) as reader:
    for step in reader:
        # The step in hand keeps the writer there for the tools.
        seen = {"python": sorted(step), "ls": tool("ls"), "watch": tool("watch", "--count=1")}
        print(json.dumps(seen), flush=True)
