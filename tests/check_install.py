"""check_install.py PACKAGE...: install each into an empty environment, and run the README there.

A package is a wheel, an sdist or a git URL. The environment has this script's version of Python.
"""

import os
import re
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

README = Path(__file__).parents[1] / "README.md"
LARGEST_WHEEL = 12_000_000


def check(package: str) -> None:
    if package.endswith(".whl") and (size := Path(package).stat().st_size) > LARGEST_WHEEL:
        sys.exit(f"{package} has {size:,} bytes, over the limit of {LARGEST_WHEEL:,}")
    example = re.findall(r"^```python\n(.*?)^```", README.read_text("utf-8"), re.M | re.S)[0]
    with tempfile.TemporaryDirectory() as folder:
        venv.create(folder, with_pip=True)
        python = [Path(folder, "Scripts" if os.name == "nt" else "bin", "python"), "-I"]
        subprocess.run([*python, "-m", "pip", "install", "-q", package], check=True)
        script = Path(folder, "example.txt")
        script.write_text(example, "utf-8")
        runner = ["-m", "doctest", "-o", "NORMALIZE_WHITESPACE"] if ">>>" in example else []
        subprocess.run([*python, "-X", "utf8", *runner, script], check=True, cwd=folder)
    print(f"{package} installs and runs")


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        check(argument)
