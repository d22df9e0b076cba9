"""Writes small Chakra traces without Rankcast, so that a comparison also covers its reader."""

from dataclasses import dataclass, field
from pathlib import Path

COMPUTE, SEND, RECEIVE, COLLECTIVE = 4, 5, 6, 7
COMM_TYPES = {"all-reduce": 0, "all-gather": 2, "all-to-all": 6, "reduce-scatter": 7}

Value = int | str | list[bool]


@dataclass
class Node:
    """Its id is its position in the trace."""

    type: int
    attributes: dict[str, Value] = field(default_factory=dict)
    microseconds: int = 0
    after: list[int] = field(default_factory=list)


def varint(value: int) -> bytes:
    low, high = value & 127, value >> 7
    return bytes([low | 128]) + varint(high) if high else bytes([low])


def number(tag: int, value: int) -> bytes:
    return varint(tag << 3) + varint(value)


def nested(tag: int, content: bytes) -> bytes:
    return varint(tag << 3 | 2) + varint(len(content)) + content


def attribute(name: str, value: Value) -> bytes:
    if isinstance(value, str):
        encoded = nested(29, value.encode())
    elif isinstance(value, list):
        encoded = nested(28, nested(1, bytes(value)))
    else:
        encoded = number(27 if isinstance(value, bool) else 9, value)
    return nested(10, nested(1, name.encode()) + encoded)


def write_trace(path: Path, nodes: list[Node]) -> None:
    messages = [nested(1, b"0.0.4")]
    for index, node in enumerate(nodes):
        fields = [number(1, index), nested(2, b"node%d" % index), number(3, node.type)]
        fields += [number(5, other) for other in node.after]
        fields.append(number(7, node.microseconds))
        fields += [attribute(name, value) for name, value in node.attributes.items()]
        messages.append(b"".join(fields))
    path.write_bytes(b"".join(varint(len(message)) + message for message in messages))
