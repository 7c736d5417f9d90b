"""Threads, signals, forks and the GPU."""

import os
import signal
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import close, regression

import shrink
import shrink.sklearn

# A job of many minutes, which only an interrupt ends.
START = """
import os, signal, sys, threading, numpy as np, shrink
rng = np.random.default_rng(0)
X, y = rng.normal(size=(3000, 300)), rng.normal(size=3000)
def endless():
    shrink.bootstrap(X, y, lambdas=0.001, replicates=100_000, backend="cpu")
"""

posix = pytest.mark.skipif(os.name != "posix", reason="it needs fork and signals")


def script(body):
    done = subprocess.run(
        [sys.executable, "-W", "ignore", "-c", START + textwrap.dedent(body)],
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


@posix
def test_other_threads_run_and_ctrl_c_interrupts():
    # The timer's thread can send its signal only while the job has let go of the interpreter.
    output = script(f"""
        signal.signal({signal.SIGINT:d}, signal.default_int_handler)
        threading.Timer(0.3, os.kill, (os.getpid(), {signal.SIGINT:d})).start()
        try:
            endless()
        except KeyboardInterrupt:
            print("interrupted")
        del X
        print(shrink.fit([[0], [1]], [1, 3], lambdas=0).coefficients.round(9).item())
    """)
    assert output == ["interrupted", "2.0"]


@posix
def test_an_interrupted_job_stops():
    # A job holds the only other reference to its array, and lets go of it when it ends.
    output = script(f"""
        import time, weakref
        signal.signal({signal.SIGINT:d}, signal.default_int_handler)
        for job, columns, options in [
            (shrink.subset, 100, {{"effort": 1e9, "max_size": 12}}),
            (shrink.pcr, 300, {{"repeats": 5000}}),
            (shrink.ridge, 300, {{"rule": "cv", "repeats": 5000}}),
            (shrink.compare, 300, {{"repeats": 500}}),
        ]:
            x = X[:, :columns].copy()
            held = weakref.ref(x)
            threading.Timer(0.1, os.kill, (os.getpid(), {signal.SIGINT:d})).start()
            try:
                job(x, y, backend="cpu", **options)
            except KeyboardInterrupt:
                print("interrupted")
            del x
            while held() is not None:
                time.sleep(0.01)
    """)
    assert output == ["interrupted"] * 4


@posix
def test_a_child_fits_while_its_parent_is_busy():
    output = script("""
        expected = shrink.cv(X[:, :20], y).mean
        shrink.Moments(X[:9, :2], y[:9])
        threading.Thread(target=endless, daemon=True).start()
        for _ in range(3):
            if os.fork() == 0:
                signal.alarm(60)
                small, found = shrink.Moments(X[:9, :2], y[:9]), shrink.cv(X[:, :20], y).mean
                os._exit(0 if np.array_equal(found, expected) and small.rows == 9 else 1)
            print(os.wait()[1])
    """)
    assert output == ["0"] * 3


def test_threads_share_the_module_and_change_no_bit():
    X, y, _ = regression(500, 40)
    expected = shrink.cv(X, y, threads=1).mean.tolist(), shrink.sklearn.Lasso(0.1).fit(X, y).coef_.tolist()
    together = threading.Barrier(4)

    def work(threads):
        together.wait()
        return shrink.cv(X, y, threads=threads).mean.tolist(), shrink.sklearn.Lasso(0.1).fit(
            X, y
        ).coef_.tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, [1, 2, 3, None])) == [expected] * 4


@posix
def test_the_gpu_agrees_and_is_refused_after_a_fork():
    X, y, _ = regression()
    try:
        path = shrink.fit(X, y, backend="gpu")
    except ValueError as error:
        if "no GPU" not in str(error) or "CI" in os.environ:
            raise
        pytest.skip(str(error))
    assert path.device != "cpu"
    close(path.coefficients, shrink.fit(X, y, backend="cpu").coefficients)
    close(shrink.sklearn.Ridge(backend="gpu").fit(X, y).coef_, shrink.sklearn.Ridge().fit(X, y).coef_)
    output = script("""
        shrink.fit(X[:, :3], y, backend="gpu")
        if os.fork() == 0:
            signal.alarm(60)
            try:
                shrink.fit(X[:, :3], y, backend="gpu")
            except ValueError as error:
                print("spawn" in str(error), shrink.fit(X[:, :3], y).device, flush=True)
            os._exit(0)
        os.wait()
    """)
    assert output == ["True", "cpu"]
