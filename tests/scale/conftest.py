import subprocess
import sys

import pytest

WORKER = """
import asyncio, sys, distributed
async def work():
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    async with distributed.Worker(sys.argv[1], nthreads=1, **loopback) as worker:
        await worker.finished()
asyncio.run(work())
"""


@pytest.fixture
def cluster():
    """A Dask scheduler on loopback, and its two worker processes, which nothing restarts."""
    distributed = pytest.importorskip("distributed")
    loopback = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=0, **loopback) as scheduler:
        command = [sys.executable, "-c", WORKER, scheduler.scheduler_address]
        workers = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            scheduler.wait_for_workers(2, timeout=120)
            yield scheduler.scheduler_address, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
