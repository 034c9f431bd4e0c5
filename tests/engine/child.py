"""Runs a function of these tests in a new process."""

import json
import os
import subprocess
import sys


def run(function, *arguments, under=(), **environment):
    """`function(*arguments)`. The arguments and the result travel as JSON.

    `under` is a command that starts the process.
    """
    module, name = function.__module__, function.__name__
    code = f"import json, {module} as m; print(json.dumps(m.{name}(*{arguments!r})))"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)} | environment
    done = subprocess.run(
        [*under, sys.executable, "-c", code],
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)
