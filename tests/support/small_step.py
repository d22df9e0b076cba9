"""A step whose every time can be worked out by hand.

On two GPUs joined at 1 GB/s with 100 ns of latency, in nanoseconds:

    0-1000 and 0-3000  ranks 0 and 1 compute
    3000-5200          a ring all-reduce of 2000 bytes: two steps of 1000 + 100
    5200-5800          rank 0 sends 500 bytes to rank 1
    5800-6200          rank 1 computes
"""

import json

HOSTILE = "</script><img src=x>"
FLAGS = ["--cluster", "full:2,bandwidth=1GB/s,latency=100ns", "--algorithm", "ring"]


def write_step(folder, last_name=HOSTILE):
    """Returns the arguments that run it."""
    message = {"data_deps": [1], "CommSize": 500}
    reduce = {"data_deps": [0], "comm_type": "AllReduce", "CommSize": 2000}
    last = {"data_deps": [3], "Ranks": [1], "ComputeTime": 400}
    graph = [
        {"ID": 0, "Name": "forward", "NodeType": "Compute", "ComputeTime": [1000, 3000]},
        {"ID": 1, "Name": "gradients", "NodeType": "Communication", **reduce},
        {"ID": 2, "Name": "put", "NodeType": "Send", "Ranks": [0], "Peer": 1, **message},
        {"ID": 3, "Name": "get", "NodeType": "Receive", "Ranks": [1], "Peer": 0, **message},
        {"ID": 4, "Name": last_name, "NodeType": "Compute", **last},
    ]
    step = {"format": 1, "workload_name": HOSTILE, "ngpus": 2, "time_unit": "ns"}
    (folder / "step.json").write_text(json.dumps({**step, "workload_graph": graph}))
    return ["run", "step.json", *FLAGS]


def write_many_ranks(folder, ranks=64, layers=200):
    """Too large for plan steps. Rank 5 computes twice as long as the others."""
    graph = []
    for layer in range(layers):
        after = [2 * layer - 1] if layer else []
        times = [2000 if rank == 5 else 1000 for rank in range(ranks)]
        compute = {"NodeType": "Compute", "data_deps": after, "ComputeTime": times}
        reduce = {"NodeType": "Communication", "comm_type": "AllReduce", "CommSize": 64_000}
        graph.append({"ID": 2 * layer, **compute})
        graph.append({"ID": 2 * layer + 1, "data_deps": [2 * layer], **reduce})
    step = {"format": 1, "ngpus": ranks, "time_unit": "ns", "workload_graph": graph}
    (folder / "many.json").write_text(json.dumps(step))
    return ["run", "many.json", "--cluster", f"ring:{ranks}", "--algorithm", "ring"]
