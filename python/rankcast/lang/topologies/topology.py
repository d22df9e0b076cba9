"""Which ranks may send to which. Times come from the cluster that a plan is simulated on."""

from collections.abc import Callable, Iterator, Sequence

__all__ = ["Topology"]

Switch = tuple[Sequence[int], Sequence[int], float, str]  # Sources, destinations, bandwidth, name.


class Topology:
    """`links[dst][src]` is a relative bandwidth, or 0 where there is no link."""

    def __init__(
        self, name: str, links: Sequence[Sequence[float]], switches: Sequence[Switch] = ()
    ) -> None:
        self.name = name
        self.links = links
        self.switches = list(switches)

    def num_nodes(self) -> int:
        return len(self.links)

    def nodes(self) -> range:
        return range(len(self.links))

    def link(self, src: int, dst: int) -> float:
        return self.links[dst][src]

    def sources(self, dst: int) -> Iterator[int]:
        return (src for src in self.nodes() if self.link(src, dst))

    def destinations(self, src: int) -> Iterator[int]:
        return (dst for dst in self.nodes() if self.link(src, dst))


def from_rule(name: str, size: int, bandwidth: Callable[[int, int], float]) -> Topology:
    """`bandwidth(src, dst)` is asked about every two different ranks."""
    ranks = range(size)
    return Topology(name, [[0 if a == b else +bandwidth(a, b) for a in ranks] for b in ranks])
