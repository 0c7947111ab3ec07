"""Runs the command in a fork of a process that has imported the libraries and read no input.

Each command still has a process, streams, folder and environment of its own, and ends as Python always does. Tests of
start-up, imports, signals and terminals need a fresh Python instead. As a script this is the server, or its client.
"""

import marshal
import os
import socket
import sys
from functools import cache

FRESH = [sys.executable, "-m", "deduce"]
_IMPORTED = [
    "deduce.cli.main",
    "deduce.cli.config",
    "deduce.cli.commands.parse",
    "deduce.grammar.reader",
    "deduce.rules.includes",
    "deduce.rules.reader",
    "deduce.api.parser",
    "deduce.provers.agenda.prover",
    "deduce.provers.sweep.prover",
    "numpy.ma",
    "platformdirs",
]
_STREAMS = {"stdin": "r", "stdout": "w", "stderr": "w"}


@cache
def command():
    """Returns what stands for `python -m deduce` in a command line. The first call starts the server."""
    if not hasattr(os, "fork") or sys.platform == "darwin":  # its system libraries do not survive a fork
        return tuple(FRESH)
    import atexit
    import subprocess
    import tempfile

    folder = tempfile.TemporaryDirectory()
    address = os.path.join(folder.name, "socket")
    with socket.create_server(address, family=socket.AF_UNIX) as listener:
        arguments = [sys.executable, __file__, "serve", str(listener.fileno())]
        server = subprocess.Popen(arguments, stdin=subprocess.PIPE, pass_fds=[listener.fileno()])
    atexit.register(folder.cleanup)
    atexit.register(server.communicate)
    return sys.executable, "-I", "-S", __file__, "ask", address


def _ask(address, *arguments):
    """Hands this process's streams to the server, and ends with the command's status."""
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(address)
        socket.send_fds(server, [b"."], [0, 1, 2])
        server.sendall(marshal.dumps((os.getcwd(), dict(os.environ), arguments)))
        server.shutdown(socket.SHUT_WR)
        status = int(server.recv(16))
    os._exit(status if status >= 0 else 128 - status)


def _serve(descriptor):
    """Serves until standard input closes, which it does however the tests end."""
    import contextlib
    import gc
    import importlib
    import select
    import signal

    for name in _IMPORTED:
        importlib.import_module(name)
    sys.modules["deduce.rules.reader"]._parser("start")  # Lark takes longer to build it than most commands run
    gc.freeze()  # or each fork's collector would copy all that was imported
    listener = socket.socket(fileno=int(descriptor))
    running = {}  # each command's process and client, by a pipe that closes when it ends
    while sys.stdin not in (ready := select.select([listener, sys.stdin, *running], [], [])[0]):
        for ended in running.keys() & ready:
            child, client = running.pop(ended)
            with client, contextlib.suppress(BrokenPipeError):
                client.sendall(b"%d" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
            os.close(ended)
        if listener in ready:
            client, (ended, alive) = listener.accept()[0], os.pipe()
            if not (child := os.fork()):
                _run(client)
                return
            os.close(alive)
            running[ended] = child, client
    for child, _ in running.values():
        os.kill(child, signal.SIGKILL)


def _run(client):
    import runpy

    descriptors = socket.recv_fds(client, 1, len(_STREAMS))[1]
    with client, client.makefile("rb") as request:
        folder, environment, arguments = marshal.load(request)
    for number, (name, mode) in enumerate(_STREAMS.items()):
        os.dup2(descriptors[number], number)
        os.close(descriptors[number])
        old, buffering = getattr(sys, name), 1 if name == "stderr" else -1
        new = open(number, mode, buffering, old.encoding, old.errors, newline="\n", closefd=False)  # noqa: SIM115
        setattr(sys, name, new)
        setattr(sys, f"__{name}__", new)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.path[0], sys.argv[1:] = folder, arguments
    runpy.run_module("deduce", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    {"ask": _ask, "serve": _serve}[sys.argv[1]](*sys.argv[2:])
