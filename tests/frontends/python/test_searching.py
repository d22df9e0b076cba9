"""rankcast.search, and the best row of a sweep."""

import multiprocessing
import warnings
from concurrent.futures import ProcessPoolExecutor

import pytest
import rankcast

MODEL = {"layers": 8, "hidden": 2048, "heads": 8, "seq": 2048, "vocab": 8192, "gated": True}
SMALL = {"base": "dgx-h100", "gpu": {"memory": "4 GiB"}}


def test_an_executor_finds_the_same_rows(tmp_path):
    options = {**MODEL, "gpus": 8, "global_batch": 16, "tokens": 1e9, "top": 3, "breakdown": True}
    here = rankcast.search(cluster=["dgx-a100", SMALL], **options, report=tmp_path / "r.html")
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as executor:
        there = rankcast.search(cluster=["dgx-a100", SMALL], **options, executor=executor)
    assert there.rows == here.rows and len(here.rows) == 6
    assert here.best().cluster == "custom" and here.best().memory_bytes <= 4 * 2**30
    assert "Time against memory" in (tmp_path / "r.html").read_text()


def test_a_dask_client_finds_the_same_rows():
    from distributed import Client, LocalCluster

    options = {**MODEL, "gpus": 8, "global_batch": 16, "top": 2}
    loopback = {"host": "127.0.0.1", "dashboard_address": None}
    loopback["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **loopback) as cluster,
        Client(cluster) as client,
    ):
        assert rankcast.search(**options, executor=client).rows == rankcast.search(**options).rows


def test_progress_can_stop_a_search():
    def stop(done, note):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        rankcast.search("llama3-70b", gpus=1024, global_batch=1024, progress=stop)


def test_best_never_returns_a_step_that_does_not_fit():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rankcast.RankcastWarning)
        nothing = rankcast.search(cluster=SMALL, **MODEL, gpus=1, global_batch=1)
    with pytest.raises(rankcast.Error, match="no layout fits"):
        nothing.best()

    def sweep(memory):
        cluster = rankcast.Cluster({"base": "dgx-h100", "gpu": {"memory": memory}})
        options = {**MODEL, "micro_batch": 8, "recompute": ["none", "full"]}
        return rankcast.sweep(rankcast.transformer, cluster=cluster, **options, workers=1)

    roomy = sweep("80 GiB")
    assert roomy.best().recompute == "none"
    assert sweep(roomy[1].memory_bytes).best().recompute == "full"
    with pytest.raises(rankcast.Error, match="no step of the sweep fits"):
        sweep("1 GiB").best()
