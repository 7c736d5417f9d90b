"""Dask collections and other engines against the same rows in memory, on a cluster of real processes."""

import os
import pickle
import signal

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from conftest import close, regression
from distributed import Client, LocalCluster

import shrink
import shrink.dask

X, Y, WEIGHTS = regression(600, 6)
WEIGHTS[100:230] = WEIGHTS[::7] = 0
CHUNKS = (0, 101, 1, 0, 98, 30, 170, 50, 50, 50, 50, 0)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    folder = tmp_path_factory.mktemp("workers")
    with (
        # A worker keeps calling a dead one for this long.
        dask.config.set({"distributed.comm.timeouts.connect": "5s"}),
        LocalCluster(
            n_workers=2, threads_per_worker=1, processes=True, local_directory=folder, **options
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def same_search(found, expected):
    assert found.features.tolist() == expected.features.tolist()
    for name in ("lambdas", "mean", "se"):
        for pair in zip(getattr(found, name), getattr(expected, name), strict=True):
            close(*pair, 1e-9)
    close(found.one_se.coefficients, expected.one_se.coefficients, 1e-9)


@pytest.mark.usefixtures("client")
@pytest.mark.parametrize("chunks", [(CHUNKS, 2), (250, 6)])
@pytest.mark.parametrize(
    "options", [{}, {"weights": WEIGHTS, "offset": X[:, 0] ** 2, "measure": "mae", "seed": 3}]
)
def test_arrays_in_any_partitions(chunks, options):
    options = {"alpha": [0.3, 1], "folds": 7, "n_lambda": 20, **options}
    found = shrink.dask.cv(da.from_array(X, chunks), da.from_array(Y, 77), **options)
    same_search(found, shrink.cv(X, Y, **options))


@pytest.mark.usefixtures("client")
def test_a_path_and_ridge():
    rows = da.from_array(X, (CHUNKS, 6))
    close(shrink.dask.fit(rows, Y, alpha=0.5).coefficients, shrink.fit(X, Y, alpha=0.5).coefficients, 1e-9)
    for options in ({"k": [0, 0.1]}, {"rule": "cv", "folds": 4}):
        found, expected = shrink.dask.ridge(rows, Y, **options), shrink.ridge(X, Y, **options)
        for name in ("k", "coefficients", "se", "press"):
            close(getattr(found, name), getattr(expected, name), 1e-9)


@pytest.mark.usefixtures("client")
@pytest.mark.parametrize("options", [{"drop": "fold"}, {"fold_ids": "fold", "categorical": "Cards"}])
def test_a_frame_whose_partitions_lack_levels_or_rows(credit, options):
    credit = credit.sort_values("Ethnicity", ignore_index=True).assign(
        fold=list("abcde") * 80, w=np.arange(400) % 3
    )
    credit.loc[0, "Gender"] = "only in a row of weight 0"
    parts = dd.from_pandas(credit, npartitions=8)
    found = shrink.dask.cv(parts[parts.Ethnicity != "Asian"], "Balance", weights="w", n_lambda=20, **options)
    kept = credit[credit.Ethnicity != "Asian"]
    expected = shrink.cv(kept, "Balance", weights="w", n_lambda=20, **options)
    same_search(found, expected)
    close(found.predict(kept[kept.w > 0]), expected.predict(kept[kept.w > 0]), 1e-9)


@pytest.mark.usefixtures("client")
def test_chunks_of_unknown_length():
    frame = pd.DataFrame(X).add_prefix("x").assign(y=Y)
    parts = dd.from_pandas(frame, npartitions=3)
    expected = shrink.cv(X, Y, n_lambda=20)
    same_search(shrink.dask.cv(parts.drop(columns="y").values, parts.y, n_lambda=20), expected)
    same_search(shrink.dask.cv(parts.drop(columns="y"), parts.y, n_lambda=20), expected)


def test_a_worker_that_is_killed_mid_run(client, tmp_path):
    def load(block, block_id=None):
        if block_id[0] == 7 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").write_text(str(os.getpid()))
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
        return block

    workers = set(client.run(os.getpid).values())
    rows = da.from_array(X, (CHUNKS, 6)).map_blocks(load, meta=X[:0])
    same_search(
        shrink.dask.cv(rows, Y, measure="mae", n_lambda=20), shrink.cv(X, Y, measure="mae", n_lambda=20)
    )
    assert int((tmp_path / "killed").read_text()) in workers


@pytest.mark.usefixtures("client")
def test_a_bad_cell_is_placed():
    bad = X.copy()
    bad[260, 4] = np.inf
    with pytest.raises(ValueError, match="in partition 1: x holds inf in row 10, column 4"):
        shrink.dask.fit(da.from_array(bad, (250, 6)), Y)


@pytest.mark.parametrize("scheduler", ["threads", "synchronous"])
def test_the_rows_are_read_once_on_any_scheduler(scheduler):
    reads = []
    table = da.from_array(np.column_stack([X, Y]), (200, 7))
    table = table.map_blocks(lambda block: reads.append(len(block)) or block, meta=X[:0])
    with dask.config.set(scheduler=scheduler):
        same_search(shrink.dask.cv(table[:, :6], table[:, 6], threads=1), shrink.cv(X, Y))
    assert reads == [200] * 3


@pytest.mark.parametrize("by_name", [False, True])
def test_a_frame_is_read_once_for_all_its_roles(by_name):
    frame, reads = pd.DataFrame(X).add_prefix("x").assign(y=Y), []
    parts = dd.from_map(lambda at: reads.append(at) or frame[at : at + 300], [0, 300], meta=frame[:0])
    with dask.config.set(scheduler="synchronous"):
        path = shrink.dask.fit(parts, "y") if by_name else shrink.dask.fit(parts.drop(columns="y"), parts.y)
    close(path.coefficients, shrink.fit(X, Y).coefficients, 1e-9)
    assert sorted(reads) == [0, 300]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"stratify": True}, "`stratify` needs the rows in memory"),
        ({"family": "poisson"}, "memory"),
        ({"folds": 101}, "100"),
        ({"folds": 1}, "at least 2"),
        ({"weights": Y[1:]}, "weights has length 599"),
        ({"weights": 0 * Y}, "no rows"),
    ],
)
def test_refusals(options, words):
    with dask.config.set(scheduler="synchronous"), pytest.raises(ValueError, match=words):
        shrink.dask.cv(da.from_array(X), np.abs(Y), **options)


def test_more_folds_than_rows_are_refused():
    with dask.config.set(scheduler="synchronous"), pytest.raises(ValueError, match="10 folds"):
        shrink.dask.cv(da.from_array(X[:8]), Y[:8])


PIECES = [slice(0, 0), slice(0, 100), slice(100, 230), slice(230, 600)]


def test_moments_merge_and_travel():
    parts = [shrink.Moments(X[rows], Y[rows], weights=WEIGHTS[rows]) for rows in PIECES]
    total = sum(pickle.loads(pickle.dumps(part)) for part in parts)
    assert (total.rows, total.predictors) == (np.count_nonzero(WEIGHTS), 6)
    close(shrink.fit(total).coefficients, shrink.fit(X, Y, weights=WEIGHTS).coefficients, 1e-9)
    with pytest.raises(ValueError, match="damaged"):
        shrink.Moments.from_bytes(total.to_bytes()[:-9])
    with pytest.raises(ValueError, match="length"):
        total + shrink.Moments(X[:, :2], Y)


def test_any_engine_can_answer_requests():
    def ask(request):
        request = pickle.loads(pickle.dumps(request))
        return request.merge(request.answer(X[rows], Y[rows], start=rows.start) for rows in PIECES)

    same_search(shrink.cv(shrink.Remote(6, ask), measure="mae"), shrink.cv(X, Y, measure="mae"))
    with pytest.raises(ZeroDivisionError):
        shrink.fit(shrink.Remote(6, lambda _: 1 / 0))
