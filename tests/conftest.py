import gc
import os
import subprocess
import sys
from pathlib import Path

import analyses
import forked
import pytest
from hypothesis import HealthCheck, settings

# The compilers make millions of objects that last, which the collector would scan again and again.
gc.set_threshold(50_000, 20, 20)
pytest.register_assert_rewrite("every_prover")
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        for mark in item.iter_markers("slow_for"):
            if all(item.callspec.params[name] in values for name, values in mark.kwargs.items()):
                item.add_marker(pytest.mark.slow)


def pytest_collection_finish():
    gc.freeze()  # the tests and the libraries that they import last to the end


@pytest.fixture(scope="session")
def corpora():
    if not os.environ.get("DEDUCE_CORPORA"):
        pytest.skip("DEDUCE_CORPORA does not name the folder of outside data")
    return Path(os.environ["DEDUCE_CORPORA"])


@pytest.fixture(scope="session", autouse=True)
def compile_cache(pytestconfig):
    """Keeps the tests' machine code out of the user's cache, and from one run of the tests to the next."""
    os.environ.setdefault("DEDUCE_CACHE", str(pytestconfig.cache.mkdir("compiled")))


@pytest.fixture(autouse=True)
def shared_analyses(request):
    """A test that patches anything may change what an analysis finds, so it neither gives nor takes any."""
    with pytest.MonkeyPatch.context() as patch:
        if "monkeypatch" not in request.fixturenames:
            for module in analyses.USERS:
                patch.setattr(f"{module}.remembered", analyses.remembered_in_memory)
        yield


@pytest.fixture
def deduce(tmp_path):
    """Runs the command in an empty folder, after writing the given files there.

    `python` asks for a fresh interpreter, with those flags.
    """

    def run(*arguments, stdin="", files=None, python=None):
        for name, content in (files or {}).items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        program = forked.command() if python is None else [sys.executable, *python, "-m", "deduce"]
        command = [*program, *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, input=stdin, capture_output=True, encoding="utf-8")
        assert "Traceback" not in done.stderr
        return done

    return run
