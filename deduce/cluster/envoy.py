"""The only code that Dask's workers are given to run.

It is sent as text, so it works under any Python, and where deduce is missing or of another version. So it imports
deduce only as it runs.
"""

import hashlib
import importlib
import sys
from pathlib import Path
from typing import Any

Versions = dict[str, str | None]  # by the software's name


def versions() -> Versions:
    """Returns the versions that must be the same everywhere, since pickled code and objects travel."""
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    return {"Python": python, "Dask": importlib.import_module("distributed").__version__, "deduce": _build()}


def _build() -> str | None:
    """Returns deduce's version with a hash of its code, since clones differ between releases too."""
    try:
        package = importlib.import_module("deduce")
    except ImportError:
        return None
    if package.__file__ is None:  # only a folder of that name
        return None
    if "_build" not in vars(package):
        files = (path for path in Path(package.__file__).parent.rglob("*") if path.suffix in (".py", ".lark"))
        code = "".join(sorted(path.read_text(encoding="utf-8") for path in files))
        vars(package)["_build"] = hashlib.sha256(code.encode()).hexdigest()[:8]
    return f"{vars(package).get('__version__')} (build {package._build})"


def run_batch(wanted: Versions, *arguments: Any) -> tuple[str, Versions, bytes]:
    """Returns the worker's address and versions and, if they are the ones wanted, the packed results."""
    address, found = importlib.import_module("distributed").get_worker().address, versions()
    if found != wanted:
        return address, found, b""
    return address, found, importlib.import_module("deduce.cluster.worker").run_batch(*arguments)


def release(wanted: Versions, run: str) -> None:
    if versions() == wanted:
        importlib.import_module("deduce.cluster.worker").release(run)
