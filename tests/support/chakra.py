"""Writes Chakra's protobuf files byte by byte, independently of the program's own writer."""

import struct

INVALID, METADATA, LOAD, STORE, COMPUTE, SEND, RECEIVE, COLLECTIVE = range(8)
ALL_REDUCE, REDUCE, ALL_GATHER, GATHER, SCATTER, BROADCAST, ALL_TO_ALL, REDUCE_SCATTER = range(8)
BARRIER = 9


class Encoded(bytes):
    """The value fields of an attribute, as they are to be written."""


def varint(value):
    value %= 2**64
    groups = [value >> shift & 127 for shift in range(0, max(value.bit_length(), 1), 7)]
    return bytes([group | 128 for group in groups[:-1]] + groups[-1:])


def field(tag, value):
    """An int is a varint, a float a double, and text or bytes are length-delimited."""
    if isinstance(value, int):
        return varint(tag << 3) + varint(value)
    if isinstance(value, float):
        return varint(tag << 3 | 1) + struct.pack("<d", value)
    content = value.encode() if isinstance(value, str) else value
    return varint(tag << 3 | 2) + varint(len(content)) + content


def attributes(tag, values):
    def encode(value):
        if isinstance(value, list):
            return field(28, field(1, bytes(value)))
        tags = {bool: 27, int: 9, float: 3, str: 29}
        return value if isinstance(value, Encoded) else field(tags[type(value)], value)

    return b"".join(field(tag, field(1, name) + encode(value)) for name, value in values.items())


def header(**values):
    return field(1, "0.0.4") + attributes(2, values)


def node(id, type, *, name=None, after=(), control=(), us=0, inputs="", **values):
    return b"".join(
        [
            field(1, id) + field(2, name or f"n{id}") + field(3, type),
            field(4, b"".join(map(varint, control))) + field(5, b"".join(map(varint, after))),
            field(7, us) + field(8, field(1, inputs)) + attributes(10, values),
        ]
    )


def compute(id, us, **more):
    return node(id, COMPUTE, us=us, **more)


def collective(id, size, kind=ALL_REDUCE, **more):
    return node(id, COLLECTIVE, comm_type=kind, comm_size=size, **more)


def send(id, peer, size, **more):
    return node(id, SEND, comm_dst=peer, comm_size=size, **more)


def receive(id, peer, size, **more):
    return node(id, RECEIVE, comm_src=peer, comm_size=size, **more)


def records(*messages):
    return b"".join(varint(len(message)) + message for message in messages)


def write_ranks(folder, ranks, prefix="w", **header_values):
    """`ranks` holds each rank's list of nodes."""
    for rank, nodes in enumerate(ranks):
        (folder / f"{prefix}.{rank}.et").write_bytes(records(header(**header_values), *nodes))
