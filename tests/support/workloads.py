"""Small workloads in Rankcast's JSON format."""

import json


def compute(id, ns, *after, **fields):
    return {"ID": id, "NodeType": "Compute", "ComputeTime": ns, "data_deps": after, **fields}


def collective(id, kind, size, *after, **fields):
    node = {"ID": id, "NodeType": "Communication", "comm_type": kind, "CommSize": size}
    return {**node, "data_deps": after, **fields}


def message(id, kind, rank, peer, size, *after):
    node = {"ID": id, "NodeType": kind, "Ranks": [rank], "Peer": peer, "CommSize": size}
    return {**node, "data_deps": after}


def write_workload(folder, ranks, nodes, groups=()):
    """Groups are numbered from 1. Returns the file's path."""
    communicators = [{"group_id": i + 1, "involvedNPUs": g} for i, g in enumerate(groups)]
    document = {"format": 1, "ngpus": ranks, "time_unit": "ns", "communicators": communicators}
    path = folder / "step.json"
    path.write_text(json.dumps({**document, "workload_graph": nodes}))
    return path
