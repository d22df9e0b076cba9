"""A profile on another GPU than its own. Times are microseconds."""

import json

import pytest
from support.profiles import Profile, finishes, forecast, mentions

# An A100 has 312 TFLOP/s in 16 bits, 19.5 in 32 bits and 2,039 GB/s.
GPU = {"peak_flops": "1248 TFLOP/s", "peak_flops_fp32": "195 TFLOP/s"}
FASTER = json.dumps({"base": "switch:2", "gpu": GPU | {"memory_bandwidth": "4078 GB/s"}})


def on(gpu, kernel="ampere_bf16_s16816gemm", gib=80, shapes=None):
    profile = Profile(0, world=1)
    profile.head["deviceProperties"] = [{"name": gpu, "totalGlobalMem": gib << 30}]
    profile.kernel(0, 0, 1000, kernel, **{"External id": 3})
    if shapes:
        inputs = {"Input Dims": shapes, "Input type": ["c10::Half"] * 2, "External id": 3}
        profile.add("cpu_op", "aten::mm", 0, 1, **inputs)
    return [profile]


@pytest.mark.parametrize(
    ("kernel", "shapes", "expected"),
    [
        ("ampere_bf16_s16816gemm", None, 250),
        ("ampere_bf16_s16816gemm", [[1, 8192], [8192, 8192]], 500),
        ("ampere_sgemm_128x64_nn", None, 100),
        ("void flash_fwd_kernel<128>(Params)", None, 250),
        ("void at::native::vectorized_elementwise_kernel<4>(int)", None, 500),
        ("Memcpy HtoD (Pinned -> Device)", None, 1000),
    ],
)
def test_kernels_are_rescaled_by_their_class(rankcast, kernel, shapes, expected):
    profiles = on("NVIDIA A100-SXM4-80GB", kernel, shapes=shapes)
    assert finishes(forecast(rankcast, profiles, "--cluster", FASTER)) == [pytest.approx(expected)]


def test_the_summary_says_so_and_a_converted_profile_moves_too(rankcast):
    result = forecast(rankcast, on("NVIDIA A100-SXM4-80GB"), "--cluster", FASTER)
    assert result["kernel_scales"] == {"product": pytest.approx(0.25)}
    for copy in ("out/w.json", "out/w.et"):
        rankcast("convert", "kineto", copy)
        text = rankcast("run", copy, "--cluster", FASTER).stdout
        assert "recorded on NVIDIA A100-SXM4-80GB, and rescaled: product x 0.25" in text


@pytest.mark.parametrize(
    ("gpu", "gib", "cluster"),
    [
        ("NVIDIA A100-PG509-200", 39, "dgx-a100"),
        ("Tesla V100-SXM2-32GB", 32, "dgx-1"),
        ("NVIDIA GB200", 185, "gb200-nvl72"),
        ("AMD Instinct MI300X VF", 191, "mi300x"),
        ("NVIDIA L4", 22, "dgx-h100"),
    ],
)
def test_the_default_cluster_has_the_profiles_gpu(rankcast, gpu, gib, cluster):
    result = forecast(rankcast, on(gpu, gib=gib))
    assert (result["cluster"], finishes(result), result["warnings"]) == (cluster, [1000], [])


@pytest.mark.parametrize("cluster", ["dgx-a100", "switch:2"])
def test_the_same_gpu_or_none_changes_nothing(rankcast, cluster):
    result = forecast(rankcast, on("NVIDIA A100-SXM4-80GB"), "--cluster", cluster)
    assert (finishes(result), result["kernel_scales"]) == ([1000], {})


def test_an_unknown_gpu_can_be_described(rankcast):
    result = forecast(rankcast, on("NVIDIA L4"), "--cluster", FASTER)
    assert finishes(result) == [1000] and mentions(result, "--recorded-on")
    result = forecast(rankcast, on("NVIDIA L4"), "--cluster", FASTER, "--recorded-on", "dgx-a100")
    assert finishes(result) == [pytest.approx(250)]


def test_the_hosts_time_scales(rankcast):
    profile = Profile(0, world=1)
    profile.kernel(400, 400, 500)
    assert finishes(forecast(rankcast, [profile], "--host-scale", 0.25)) == [200]
