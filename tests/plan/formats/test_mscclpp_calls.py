"""MSCCL++ plans on consecutive calls, against a model of the executor that shares no code."""

import json
import random
from collections import Counter, defaultdict

import pytest
from support.forecasts import assert_refused
from support.plans import put_json, without_openings


class Executor:
    """Runs the plain operations. In a call of size n, a chunk is n cells."""

    def __init__(self, plan):
        self.gpus, self.alternates = plan["gpus"], plan["use_double_scratch_buffer"]
        self.scratch = [defaultdict(int) for _ in self.gpus]
        self.buffers = [None] * len(self.gpus)
        self.counters = Counter()
        self.outputs = {}

    def ends_of(self, rank, block, op):
        (peers,) = (entry["connected_to"] for entry in self.gpus[rank]["channels"])
        for position in op["channel_ids"]:
            channel = block["channels"][0]["channel_ids"][position]
            yield peers[channel], peers[:channel].count(peers[channel])

    def take(self, key):
        while not self.counters[key]:
            yield
        self.counters[key] -= 1

    def cells(self, rank, kind, at, size, half=0):
        start = at["index"] * size + (half if kind == "s" else 0)
        memory = self.scratch[rank] if kind == "s" else self.buffers[rank][kind]
        return [(memory, cell) for cell in range(start, start + at["size"] * size)]

    def put(self, rank, block, op, size):
        ends = self.ends_of(rank, block, op)
        for source, to, (peer, number) in zip(op["src_buff"], op["dst_buff"], ends, strict=True):
            assert to["index"] + to["size"] <= self.gpus[peer]["scratch_chunks"]
            pairs = self.cells(rank, source["type"], source, size), self.cells(peer, "s", to, size)
            for (memory, cell), (far, far_cell) in zip(*pairs, strict=True):
                far[far_cell] = memory[cell]
            self.counters[rank, peer, number] += 1

    def block(self, rank, block, size, half):
        for op in block["ops"]:
            name = op["name"].removeprefix("rlx")
            if name == "pwsf":
                self.put(rank, block, op, size)
            elif name == "signal":
                self.counters.update((rank, *end) for end in self.ends_of(rank, block, op))
            elif name == "wait":
                for peer, number in self.ends_of(rank, block, op):
                    yield from self.take((peer, rank, number))
            elif name == "sem_release":
                self.counters.update((rank, number) for number in op["semaphore_ids"])
            elif name == "sem_acquire":
                for number in op["semaphore_ids"]:
                    yield from self.take((rank, number))
            elif name != "nop":
                assert name in ("re", "copy")
                operands = [*op["dst_buff"], *op["src_buff"]]
                columns = (self.cells(rank, at["type"], at, size, half) for at in operands)
                for (memory, cell), *terms in zip(*columns, strict=True):
                    memory[cell] = sum(source[at] for source, at in terms)
            yield

    def gpu(self, rank, sizes):
        gpu = self.gpus[rank]
        for call, size in enumerate(sizes):
            cells = range(gpu["input_chunks"] * size)
            self.buffers[rank] = {
                "i": [hash((call, rank, cell)) for cell in cells],
                "o": [0] * gpu["output_chunks"] * size,
            }
            half = 1000 * (self.alternates and call % 2)
            blocks = [self.block(rank, block, size, half) for block in gpu["threadblocks"]]
            while blocks := [block for block in blocks if next(block, "end") != "end"]:
                yield
            self.outputs[call, rank] = self.buffers[rank]["o"]

    def run(self, sizes, slowest, seed):
        """One gpu is slow, so that its peers get as far ahead as the plan lets them."""
        chooser = random.Random(seed)
        running = {rank: self.gpu(rank, sizes) for rank in range(len(self.gpus))}
        for _ in range(1_000_000):
            if not running:
                return self.outputs
            weights = [1 if rank == slowest else 10 for rank in running]
            (rank,) = chooser.choices(list(running), weights)
            if next(running[rank], "end") == "end":
                del running[rank]
        raise AssertionError("the plan hangs")


def expected_output(collective, call, rank, ranks, cells):
    """`cells` is the length of an input."""
    inputs = [[hash((call, peer, cell)) for cell in range(cells)] for peer in range(ranks)]
    total = [sum(column) for column in zip(*inputs, strict=True)]
    own = slice(rank * cells // ranks, (rank + 1) * cells // ranks)
    return {
        "all_reduce": total,
        "reduce_scatter": total[own],
        "all_gather": [value for values in inputs for value in values],
        "alltoall": [value for values in inputs for value in values[own]],
        "broadcast": inputs[0],
    }[collective]


def is_always_right(plan, collective, sizes):
    ranks, chunks = len(plan["gpus"]), plan["gpus"][0]["input_chunks"]
    return all(
        output == expected_output(collective, call, rank, ranks, chunks * sizes[call])
        for slowest in range(ranks)
        for (call, rank), output in Executor(plan).run(sizes, slowest, seed=slowest).items()
    )


def exported(rankcast, algorithm, collective, ranks=4):
    flags = ["--collective", collective, "--cluster", f"switch:{ranks}", "--size", "4K"]
    rankcast("plan", "convert", algorithm, "out.json", *flags)
    return json.loads((rankcast.folder / "out.json").read_text())


def save(rankcast, plan):
    (rankcast.folder / "p.json").write_text(json.dumps(plan))
    return "p.json"


@pytest.mark.parametrize(
    ("algorithm", "collective", "ranks"),
    [
        ("ring", "all_reduce", 4),
        ("ring", "all_reduce", 9),  # Its blocks are too long for the executor, and are continued.
        ("ring", "all_gather", 3),
        ("direct", "all_reduce", 4),
        ("direct", "alltoall", 3),
        ("direct", "broadcast", 4),
        ("halving-doubling", "reduce_scatter", 4),
        ("tree", "all_reduce", 5),
        ("tree", "broadcast", 5),
        ("bruck", "alltoall", 5),
    ],
)
def test_a_written_plan_is_right_on_every_call(rankcast, algorithm, collective, ranks):
    plan = exported(rankcast, algorithm, collective, ranks)
    assert is_always_right(plan, collective, sizes=[1, 3, 1])
    assert rankcast.json("plan", "check", "out.json", "--strict")["warnings"] == []


@pytest.mark.parametrize(
    ("algorithm", "collective", "is_right"),
    [("direct", "all_gather", False), ("tree", "broadcast", False), ("ring", "all_reduce", True)],
)
def test_the_proof_agrees_with_the_model_on_plans_without_openings(
    rankcast, algorithm, collective, is_right
):
    plan = without_openings(exported(rankcast, algorithm, collective))
    assert is_always_right(plan, collective, sizes=[1, 1, 1]) == is_right
    done = rankcast("plan", "check", save(rankcast, plan), status=0 if is_right else 1)
    assert (
        "different sizes" if is_right else "of a later call writes"
    ) in done.stdout + done.stderr


def test_the_proof_spans_more_gpus_than_a_word_has_bits(rankcast):
    plan = exported(rankcast, "tree", "broadcast", ranks=70)
    for gpu in plan["gpus"]:
        peers = gpu["channels"][0]["connected_to"]
        for block in gpu["threadblocks"]:
            ids = block["channels"][0]["channel_ids"]
            for op in block["ops"]:
                if op["name"] == "rlxwait":
                    op["channel_ids"] = [at for at in op["channel_ids"] if peers[ids[at]] != 69]
    assert "writes gpu 69 s[" in rankcast("plan", "check", save(rankcast, plan), status=1).stdout


def test_alternating_scratch_with_plain_puts_fails_is_timed_and_is_mended(rankcast, tmp_path):
    plan = without_openings(exported(rankcast, "ring", "all_reduce"))
    plan["use_double_scratch_buffer"] = True
    assert not is_always_right(plan, "all_reduce", sizes=[1, 1])
    name = save(rankcast, plan)
    assert "use_double_scratch_buffer" in rankcast("plan", "check", name, status=1).stdout
    timed = rankcast.json("bench", "all_reduce", "-b", "1K", "--ranks", 4, "--plan", name)
    assert "later calls can go wrong" in timed["warnings"][0]
    rankcast("plan", "convert", name, "mended.json")
    mended = json.loads((tmp_path / "mended.json").read_text())
    assert is_always_right(mended, "all_reduce", sizes=[1, 3, 1])


def test_a_signal_that_is_left_over_fails(rankcast):
    plan = json.loads(put_json(edit=lambda ops: [*ops, ops[2]]))
    assert "passes too early" in rankcast("plan", "check", save(rankcast, plan), status=1).stdout


def test_a_put_into_a_buffer_that_its_owner_may_still_use_warns(rankcast):
    (warning,) = rankcast.json("plan", "check", save(rankcast, json.loads(put_json())))["warnings"]
    assert "before that gpu has begun the call" in warning
    opened = json.loads(put_json(edit=lambda ops: [*ops[2:], ops[1], *ops]))
    assert rankcast.json("plan", "check", save(rankcast, opened))["warnings"] == []


def packet_plan(collective, senders, scratch=(1, 1)):
    """Each of `senders` sends its input as packets to the other of two gpus."""
    plan = json.loads(put_json()) | {"collective": collective, "protocol": "LL"}
    for rank, gpu in enumerate(plan["gpus"]):
        gathers = collective == "allgather"
        own = {"type": "i", "index": 0, "size": 1}
        send = {"name": "ppkt", "src_buff": [own], "channel_type": "memory"}
        send["dst_buff"] = [{"buffer_id": 0, "index": 0, "size": 1}]
        take = {"name": "upkt", "src_buff": [own | {"type": "s"}]}
        take["dst_buff"] = [own | {"type": "o", "index": (1 - rank) * gathers}]
        ops = [send] * (rank in senders) + [take] * (1 - rank in senders)
        gpu["threadblocks"][0]["ops"] = ops
        gpu["remote_buffers"][0]["type"] = "s"
        gpu |= {"output_chunks": 1 + gathers, "scratch_chunks": scratch[rank]}
    return plan | {"use_double_scratch_buffer": True}


@pytest.mark.parametrize(
    ("plan", "fault", "alternates"),
    [
        (packet_plan("allgather", [0, 1]), None, True),
        (packet_plan("allgather", [0, 1]) | {"use_double_scratch_buffer": False}, "later", True),
        (packet_plan("allgather", [0, 1], scratch=(1, 2)), "equal scratch_chunks", True),
        (packet_plan("broadcast", [0]), "later call", False),  # The root gets two calls ahead.
    ],
    ids=range(4),
)
def test_packets_need_alternating_scratch_or_an_opening(
    rankcast, tmp_path, plan, fault, alternates
):
    name = save(rankcast, plan)
    assert (fault or "OK") in rankcast("plan", "check", name, status=1 if fault else 0).stdout
    rankcast("plan", "convert", name, "out.json")
    text = (tmp_path / "out.json").read_text()
    assert json.loads(text)["use_double_scratch_buffer"] == alternates
    assert ("rlxwait" in text) != alternates
    rankcast("plan", "check", "out.json", "--strict")


def test_a_repeated_key_is_refused_with_its_place(rankcast, tmp_path):
    (tmp_path / "p.json").write_text(put_json().replace('"size": 1', '"size": 1, "size": 2', 1))
    assert_refused(rankcast, ["plan", "check", "p.json"], "p.json:", "occurs twice", status=2)
