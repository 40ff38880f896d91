"""A real Dask scheduler and workers on loopback, started as the manual says."""

import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager

from distributed import Client

from browsing import PATIENCE_SECONDS, free_port

_LOOPBACK = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]


class Cluster:
    def __init__(self, stack, folder):
        self._stack, self._folder, port = stack, folder, free_port()
        self.address = f"tcp://127.0.0.1:{port}"
        self._start("scheduler", f"--port={port}")
        self.workers = {}
        self.client = stack.enter_context(
            Client(self.address, timeout=PATIENCE_SECONDS, set_as_default=False)
        )

    def _start(self, *arguments):
        log = self._stack.enter_context((self._folder / "cluster.log").open("a"))
        command = [sys.executable, "-m", "dask", *arguments, *_LOOPBACK]
        one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
        process = subprocess.Popen(command, stdout=log, stderr=log, env=one_thread)
        self._stack.callback(process.wait)
        self._stack.callback(process.kill)
        return process

    def add_workers(self, *names):
        for name in names:
            options = ["--nthreads=1", "--no-nanny", f"--local-directory={self._folder}"]
            self.workers[name] = self._start("worker", self.address, f"--name={name}", *options)
        self.client.wait_for_workers(len(self.workers), PATIENCE_SECONDS)

    def kill(self, name):
        self.workers.pop(name).kill()


@contextmanager
def running_cluster(folder):
    with ExitStack() as stack:
        yield Cluster(stack, folder)
