"""NVIDIA's machines. A bandwidth is a count of NVLinks."""

import re
import subprocess

from .topology import Topology, from_rule

__all__ = ["dgx1", "dgx_a100", "nvlink_only"]


def dgx1() -> Topology:
    """Two groups of four, each fully connected, and a link from each GPU to its twin."""

    def nvlinks(a: int, b: int) -> int:
        pair = (min(a, b), max(a, b))
        if a // 4 != b // 4:
            return {(0, 4): 2, (1, 5): 1, (2, 6): 2, (3, 7): 1}.get(pair, 0)
        return 2 if (pair[0] % 4, pair[1] % 4) in ((0, 1), (1, 3), (2, 3)) else 1

    return from_rule("dgx1()", 8, nvlinks)


def dgx_a100() -> Topology:
    return from_rule("dgx_a100()", 8, lambda a, b: 12)


def nvlink_only(nvidia_smi_topo: str | None = None) -> Topology:
    """The NVLinks in the output of `nvidia-smi topo -m`, which is run if it is not given."""
    if nvidia_smi_topo is None:
        nvidia_smi_topo = subprocess.check_output(["nvidia-smi", "topo", "-m"], text=True)
    rows = [row.split()[1:] for row in re.findall(r"^GPU\d+\s+(?!GPU)\S.*", nvidia_smi_topo, re.M)]
    rows = [row for row in rows if "X" in row]

    def nvlinks(a: int, b: int) -> int:
        return int(rows[b][a][2:]) if rows[b][a].startswith("NV") else 0

    return from_rule("nvlink_only()", len(rows), nvlinks)
