"""One cache holds tables and machine code. Whatever state it is in, the answers are right."""

import os
import shutil
import subprocess
import sys
from unittest import mock

import pytest

from deduce.machine import compiler
from deduce.machine.code import Code
from deduce.support import cache


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("DEDUCE_CACHE", str(tmp_path))
    return tmp_path


def table_is_reused():
    computed = []
    assert cache.remembered(("table", "key"), lambda: computed.append(1) or "t" * 9000, worth_keeping=-1) == "t" * 9000
    return not computed


def kernel_is_reused():
    code = Code()
    code.leave(code.arguments[0].integer() * 2)
    compiler._library.cache_clear()
    with mock.patch.object(compiler, "_machine_code", wraps=compiler._machine_code) as compiling:
        assert compiler.compiled(str(code.module))((21).to_bytes(8, sys.byteorder), b"") == 42
    return not compiling.called


def zeros(path, _monkeypatch):
    with open(path, "r+b") as file:
        file.seek(500)
        file.write(bytes(4096))


def cut_short(path, _monkeypatch):
    os.truncate(path, 200)


def open_to_all(path, _monkeypatch):
    path.chmod(0o666)


def another_users(_path, monkeypatch):
    def once(descriptor):
        monkeypatch.setattr(os, "fstat", real)
        status = real(descriptor)
        return os.stat_result((*status[:4], status.st_uid + 1, *status[5:]))

    real = os.fstat
    monkeypatch.setattr(os, "fstat", once)


def a_pipe(path, _monkeypatch):
    path.unlink()
    os.mkfifo(path)


def another_entry(path, _monkeypatch):
    cache.keep(("other",), path.read_bytes()[4:])
    next(path.parent.glob("other-*")).replace(path)


@pytest.mark.parametrize("is_reused", [table_is_reused, kernel_is_reused])
@pytest.mark.parametrize("harm", [zeros, cut_short, open_to_all, another_users, a_pipe, another_entry])
def test_an_entry_that_cannot_be_trusted_is_made_again(is_reused, harm, folder, monkeypatch):
    assert [is_reused(), is_reused()] == [False, True]
    (path,) = folder.iterdir()
    harm(path, monkeypatch)
    assert [is_reused(), is_reused()] == [False, True]


@pytest.mark.parametrize("is_reused", [table_is_reused, kernel_is_reused])
def test_a_read_only_cache_is_read(is_reused, folder, monkeypatch):
    def refuse(*_):
        raise PermissionError

    is_reused()
    next(folder.iterdir()).chmod(0o400)
    folder.chmod(0o500)
    monkeypatch.setattr(os, "utime", refuse)  # as on a read-only disk, even for root
    assert is_reused()
    folder.chmod(0o700)


def test_only_tables_are_made_again_after_any_change_to_the_code(folder, monkeypatch):
    table_is_reused(), kernel_is_reused()
    monkeypatch.setattr(cache, "_code_digest", lambda: "another version")
    assert [table_is_reused(), kernel_is_reused()] == [False, True]
    monkeypatch.setattr(compiler.llvmlite, "__version__", "another compiler")
    assert not kernel_is_reused()


def test_what_was_used_longest_ago_goes_and_other_files_stay(folder, monkeypatch):
    kernel_is_reused(), table_is_reused()
    monkeypatch.setattr(cache, "_MOST_BYTES", sum(path.stat().st_size for path in folder.iterdir()))
    (folder / "my-notes.pickle").write_bytes(bytes(100_000))
    for path in folder.iterdir():
        os.utime(path, (0, path.name.startswith("machine")))
    assert table_is_reused()
    cache.keep(("new",), b"1")
    cache.keep(("huge",), bytes(100_000))
    assert sorted(path.name.split("-")[0] for path in folder.iterdir()) == ["my", "new", "table"]


@pytest.mark.slow
def test_a_cache_that_is_shared_damaged_foreign_or_unwritable_gives_right_answers(tmp_path):
    def run(folder, **environment):
        command = [sys.executable, "-m", "deduce", "parse", "arithmetic", "1 + 2", "--engine=native"]
        elsewhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(tmp_path / "elsewhere"))
        environment = os.environ | {"DEDUCE_CACHE": str(folder)} | elsewhere | environment
        return subprocess.Popen(
            [*command, "--semiring=counting"], env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )

    def check(*runs):
        assert [run.communicate()[0] for run in runs] == [b"1 + 2\n1 parse\n"] * len(runs)

    def kernels(folder):
        return {path.name: path.stat().st_ino for path in folder.glob("machine-*")}

    first, damaged = tmp_path / "first", tmp_path / "damaged"
    check(run(first), run(first))
    compiled = kernels(first)
    check(run(first))
    assert kernels(first) == compiled != {}
    shutil.copytree(first, damaged)
    for path in damaged.iterdir():
        zeros(path, None)
    (tmp_path / "file").touch()  # no folder can be made under a file, even by root
    check(run(damaged), run(tmp_path / "file" / "cache"))
    assert kernels(damaged).keys() == compiled.keys()
    assert not (tmp_path / "elsewhere").exists()
