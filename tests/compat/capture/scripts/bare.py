"""A framework in miniature, which speaks to the stand-ins as the agent and PyTorch do, so that all
but the agent can be tested without torch: bare.py NAME."""

import ctypes
import os
import sys
from ctypes import byref, c_size_t, c_void_p
from pathlib import Path

from rankcast_capture import link

RANK, WORLD = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
cuda = ctypes.CDLL("libcuda.so.1")
link.take_launches()


class UniqueId(ctypes.Structure):
    _fields_ = [("internal", ctypes.c_char * 128)]


def made(function, *arguments):
    handle = c_void_p()
    assert function(byref(handle), *arguments) == 0
    return handle


BUFFER = made(cuda.cudaMalloc, c_size_t(1 << 30))
SIDE = made(cuda.cudaStreamCreateWithFlags, 1)


def multiply(side, doubt=""):
    kernel = {"kind": "gemm", "m": side, "n": side, "k": side, "batch": 1, "count": 1}
    kernels = [{**kernel, "input": "bf16", "output": "bf16"}]
    link.run_operator(link.declare("operator", name="mm", kernels=kernels, doubt=doubt), 0, 0)


def recorded(stream):
    event = made(cuda.cudaEventCreate)
    assert cuda.cudaEventRecord(event, stream) == 0
    return event


class Group:
    def __init__(self, name, members):
        self.members = list(members)
        self.number = link.declare("group", name=name, members=self.members, ordinal=0)
        self.position = self.members.index(RANK)
        unique = UniqueId(b"rankcast")
        self.comm = made(cuda.ncclCommInitRank, len(self.members), unique, self.position)

    def label(self, kind, position=0):
        facts = {"group": self.number, "kind": kind, "position": position, "place": "a.py:1"}
        link.label_calls(link.declare("label", **facts))

    def all_reduce(self, size, stream=None):
        self.label("all_reduce")
        assert cuda.ncclAllReduce(BUFFER, BUFFER, c_size_t(size), 0, 0, self.comm, stream) == 0

    def message(self, function, size, position):
        assert function(BUFFER, c_size_t(size), 0, position, self.comm, None) == 0

    def send(self, size, distance):
        self.label("send", (self.position + distance) % len(self.members))
        self.message(cuda.ncclSend, size, (self.position + distance) % len(self.members))

    def receive(self, size, distance):
        self.label("receive", (self.position + distance) % len(self.members))
        self.message(cuda.ncclRecv, size, (self.position + distance) % len(self.members))


def block_of(size):
    return range(RANK // size * size, RANK // size * size + size)


def overlapped(step, world):
    multiply(1024)
    cuda.cudaStreamWaitEvent(SIDE, recorded(None), 0)
    world.all_reduce(1 << 20, SIDE)
    done = recorded(SIDE)
    multiply(2048)
    if cuda.cudaEventQuery(done) != 0:  # As PyTorch does.
        cuda.cudaStreamWaitEvent(None, done, 0)
    multiply(512)


def polling(step, world):
    world.all_reduce(1 << 20, SIDE)
    done = recorded(SIDE)
    while cuda.cudaEventQuery(done) != 0:
        pass
    multiply(512)


def forgetful(step, world):
    multiply(512, doubt="a.py:2: a doubt")
    world.all_reduce(64, SIDE)


def pipeline(step, world):
    """Four stages. The first tells the second its size, and the two ends share a weight."""
    width = WORLD // 4
    stages, stage = Group("pp", range(RANK % width, WORLD, width)), RANK // width
    folder = Path(os.environ["RANKCAST_CAPTURE_FOLDER"])
    if stage == 0:
        (folder / f"{RANK}-size").write_text("768")
    side = 512
    if stage == 1:
        source = link.declare("value", peer=RANK - width, name="size")
        side = int((folder / f"{source}-size").read_text())
    if stage > 0:
        stages.receive(4096, -1)
    multiply(side)
    Group("tp", block_of(2)).all_reduce(256)
    if stage < 3:
        stages.send(4096, 1)
    if stage in (0, 3):
        Group("ends", [RANK % width, RANK % width + 3 * width]).all_reduce(128)
    multiply(64)


def ring(step, world):
    world.send(4096, 1)
    world.receive(4096, -1)
    multiply(512)


def skewed(step, world):
    """The first of each four gets twice what the others do."""
    group = Group("ep", block_of(4))
    group.label("alltoall")
    cuda.ncclGroupStart()
    for peer in range(4):
        group.message(cuda.ncclSend, 200 if peer == 0 else 100, peer)
        group.message(cuda.ncclRecv, 200 if group.position == 0 else 100, peer)
    assert cuda.ncclGroupEnd() == 0
    multiply(512)


def listed(step, world):
    """An all-gather into a list, as one broadcast from each rank."""
    world.label("all_gather")
    cuda.ncclGroupStart()
    for root in range(WORLD):
        cuda.ncclBroadcast(BUFFER, BUFFER, c_size_t(40), 0, root, world.comm, None)
    assert cuda.ncclGroupEnd() == 0
    multiply(512)


def uneven(step, world):
    multiply(1024 if eval(sys.argv[2], {"rank": RANK, "step": step}) else 512)
    world.all_reduce(64)
    multiply(64)


def growing(step, world):
    multiply(64 * step)


def mismatched(step, world):
    world.all_reduce(64 + RANK)
    multiply(64)


def failing(step, world):
    multiply(64)
    assert RANK == 0, "only on the others"


def unsupported(step, world):
    sys.exit(cuda.cudaIpcGetMemHandle() != 0)


everyone = Group("world", range(WORLD))
for number in range(1, int(os.environ.get("STEPS", 100)) + 1):
    globals()[sys.argv[1]](number, everyone)
    if link.declare("step", source=0, allocated=number << 20, reserved=90 << 30, is_early=False):
        link.leave()
