"""Several copies of a machine, in which every rank reaches all ranks of the other copies."""

from .topology import Topology, from_rule

__all__ = ["distributed_fully_connected", "distributed_hub_and_spoke"]


def distributed_fully_connected(
    local_topology: Topology, num_copies: int, remote_bw: float
) -> Topology:
    size = local_topology.num_nodes()

    def bandwidth(a: int, b: int) -> float:
        return local_topology.link(a % size, b % size) if a // size == b // size else remote_bw

    return from_rule(f"{num_copies} x {local_topology.name}", num_copies * size, bandwidth)


# A switch between the copies changes no link.
distributed_hub_and_spoke = distributed_fully_connected
