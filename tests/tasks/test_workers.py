import os
import signal
import subprocess
import sys
import time
from asyncio import CancelledError
from contextlib import closing

import psutil
import pytest

from configs.execution import Execution
from factorglass.errors import RunError
from tasks.workers import Workers, delegate


def test_work_goes_to_one_reused_process_and_its_errors_come_back():
    with closing(Workers(Execution())) as workers, workers.taking_work():
        worker = delegate(os.getpid)
        with pytest.raises(ValueError, match="invalid literal") as raised:
            delegate(int, "seven")
        assert "Traceback" in raised.value.__notes__[0]
        assert delegate(os.getpid) == worker != os.getpid()
        assert not delegate(eval, "'prefect' in __import__('sys').modules")

        with pytest.raises(RunError, match=r"killed.*execution.workers"):
            delegate(os.kill, worker, signal.SIGKILL)
        successor = delegate(os.getpid)
    assert successor != worker
    assert not psutil.pid_exists(successor)
    assert delegate(os.getpid) == os.getpid()
    with pytest.raises(CancelledError):
        workers.call(os.getpid)


def test_nothing_that_is_loaded_before_the_fork_imports_polars():
    script = "import sys, tasks.preloaded; sys.exit('polars' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_a_busy_worker_dies_quietly_with_its_parent():
    script = (
        "import os, time; from tasks.workers import Execution, Workers; workers = Workers(Execution())\n"
        "print(workers.call(os.getpid), flush=True); workers.call(time.sleep, 600)"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        time.sleep(0.2)
        parent.kill()
        # Every process that the parent started holds this pipe open until it ends.
        assert parent.communicate(timeout=60) == (b"", b"")
    assert not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE


@pytest.mark.skipif(sys.platform != "linux", reason="only there are the libraries loaded ahead")
def test_ctrl_c_is_not_heard_while_the_workers_libraries_load():
    script = (
        "import os, signal, time; from tasks.workers import Execution, Workers, preload\n"
        "signal.signal(signal.SIGINT, lambda *_: None); preload()\n"
        "for _ in range(10): time.sleep(0.05); os.killpg(0, signal.SIGINT)\n"
        "print(Workers(Execution()).call(abs, -1))"
    )
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, start_new_session=True)
    assert (ended.stdout, ended.stderr) == (b"1\n", b"")
