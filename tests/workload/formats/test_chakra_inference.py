"""What is inferred where Chakra's producers leave something out."""

import pytest
from support import chakra as et
from support.chakra import collective, compute, field, write_ranks
from support.forecasts import assert_survives_conversion, finish_times

PYTORCH = {"pid": 1, "start_ts": 0}


def tensors(*spans):
    """Each is a storage, an offset and a length."""
    return str([[9, storage, offset, length, 4, "cuda:0"] for storage, offset, length in spans])


def kernel(id, us, reads=(), writes=(), **more):
    outputs = field(9, field(1, tensors(*writes)))
    return compute(id, us, inputs=tensors(*reads), **{"stream": 7} | more) + outputs


@pytest.mark.parametrize(("read", "end"), [((1, 50, 10), 25), ((1, 100, 10), 20), ((2, 0, 9), 20)])
def test_kernels_wait_for_the_tensors_that_they_use(rankcast, tmp_path, read, end):
    nodes = [
        kernel(1, 10, writes=[(1, 0, 100)]),
        collective(2, 10_000, stream=20, inputs=tensors((1, 0, 100))),
        kernel(3, 5, reads=[read]),
    ]
    write_ranks(tmp_path, [nodes] * 2, **PYTORCH)
    assert finish_times(rankcast, "w", ranks=2) == [end * 1000] * 2
    assert finish_times(rankcast, "w", "--as-written", ranks=2) == [15_000] * 2
    assert_survives_conversion(rankcast, "w")


@pytest.mark.parametrize(("storage", "end"), [(1, 11), (2, 16)])
def test_a_collectives_output_is_named_by_its_launch(rankcast, tmp_path, storage, end):
    both = tensors((2, 0, 200), (1, 0, 100))
    nodes = [
        compute(1, 1, name="c10d::_allgather_base_", is_cpu_op=True, inputs=both),
        collective(2, 10_000, et.ALL_GATHER, after=[1], stream=20, inputs=tensors((1, 0, 100))),
        kernel(3, 5, reads=[(storage, 0, 100)]),
    ]
    write_ranks(tmp_path, [nodes] * 2, **PYTORCH)
    assert finish_times(rankcast, "w", ranks=2) == [end * 1000] * 2


def test_the_host_waits_for_a_copy_to_pageable_memory(rankcast, tmp_path):
    nodes = [
        kernel(1, 10, writes=[(1, 0, 1)]),
        kernel(2, 1, reads=[(1, 0, 1)], name="Memcpy DtoH (Device -> Pageable)"),
        compute(3, 4, is_cpu_op=True),
    ]
    write_ranks(tmp_path, [nodes], **PYTORCH)
    assert finish_times(rankcast, "w") == [15_000]


def test_communication_that_was_typed_as_compute(rankcast, tmp_path):
    sized = compute(1, 500, name="ncclDevKernel_AllReduce", comm_type=0, comm_size=8000, stream=7)
    unsized = compute(2, 30, name="deep_ep::intranode::combine", stream=7)
    write_ranks(tmp_path, [[sized, unsized], [sized]], **PYTORCH)
    assert finish_times(rankcast, "w", ranks=2) == [38_000, 8000]
    assert [rank["compute_ns"] for rank in rankcast.json("run", "w")["ranks"]] == [0, 0]
    assert_survives_conversion(rankcast, "w")


def test_symbolic_tensor_graph_counts_elements(rankcast, tmp_path):
    write_ranks(tmp_path, [[collective(1, 1000)]] * 2, schema="symbolic_tensor_network")
    assert finish_times(rankcast, "w", ranks=2) == [2000] * 2
    assert finish_times(rankcast, "w", "--element-bytes", 4, ranks=2) == [4000] * 2
    assert finish_times(rankcast, "w", "--as-written", ranks=2) == [1000] * 2
    assert_survives_conversion(rankcast, "w")
