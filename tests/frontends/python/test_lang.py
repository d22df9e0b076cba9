"""The plan language. On RING a byte takes 1 ns on each link, after 1 us of latency."""

import inspect
import pickle
import random
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import rankcast as rc
from rankcast.lang import (
    XML,
    AllGather,
    AllReduce,
    AllToAll,
    Buffer,
    Check,
    Chunk,
    Collective,
    MSCCLProgram,
    ReduceScatter,
    ThreadblockPolicy,
    chunk,
    fully_connected,
    routines,
    topologies,
)

RING = "ring:4,bandwidth=1GB/s,latency=1us"
MANUAL = {"threadblock_policy": ThreadblockPolicy.manual}
IN, OUT = Buffer.input, Buffer.output
ROOT = Path(__file__).resolve().parents[3]


def program_for(collective, instances=1, **options):
    topology = fully_connected(collective.num_ranks)
    return MSCCLProgram("test", topology, collective, instances, **options)


def line_above():
    return f"{__file__}:{inspect.stack()[1].lineno - 1}"


def blocks_of(program, rank=0):
    gpu = ElementTree.fromstring(program.generate_xml())[rank]
    return [[step.get("type") for step in block] for block in gpu]


def ring_all_reduce(ranks, instances=1, **options):
    with program_for(AllReduce(ranks, ranks, True), instances, **options) as program:
        routines.allreduce_ring_inplace(ranks)
    return program


def finish_ns(plan, collective, size):
    builder = rc.WorkloadBuilder(ranks=4)
    builder.collective(collective, size)
    return rc.run(builder.build(), cluster=RING, plans=plan).finish_ns


def doubling_all_gather(ranks, instances):
    with program_for(AllGather(ranks, 1, True), instances, **MANUAL) as program:
        for span in (1 << level for level in range(ranks.bit_length() - 1)):
            for rank in range(ranks):
                known = chunk(rank, OUT, rank - rank % span, span)
                known.copy(rank ^ span, sendtb=span, recvtb=span)
    return program


def test_a_ring_all_gather_is_proved_printed_and_timed(capsys, rankcast, tmp_path):
    with program_for(AllGather(4, 1, True)) as program:
        for owner in range(4):
            moving = chunk(owner, IN, 0)
            for hop in range(1, 4):
                moving = moving.copy((owner + hop) % 4, OUT, owner, sendtb=0, recvtb=0, ch=0)
        assert Check()
        XML()
    (tmp_path / "ring.xml").write_text(capsys.readouterr().out)
    rankcast("plan", "check", "ring.xml", "--strict", "--target", "msccl")
    assert blocks_of(program) == [["s", "rcs", "rcs", "r"]]
    # Three hops of 1,000 bytes, at 2 us each.
    assert finish_ns(program.plan(), "all_gather", 1000) == 6000


def test_a_partial_sum_that_is_only_forwarded_is_not_stored():
    assert blocks_of(ring_all_reduce(4)) == [["s", "rrs", "rrs", "rrcs", "rcs", "rcs", "r"]]


def test_fusion_can_be_switched_off():
    blocks = blocks_of(ring_all_reduce(4, instr_fusion=False))
    assert sorted(blocks) == [["rrc"] * 3 + ["r"] * 3, ["s"] * 6]


def test_chains_that_run_together_get_their_own_channels_and_stay_fused():
    with program_for(AllReduce(4, 8, True)) as program:
        for first in (0, 4):
            routines.allreduce_ring_inplace(4, index_offset=first, ch=-1)
    assert blocks_of(program) == blocks_of(ring_all_reduce(4)) * 2


def test_instances_get_their_own_channels_and_chunks():
    algo = ElementTree.fromstring(ring_all_reduce(4, instances=3).generate_xml())
    assert algo.get("nchunksperloop") == "12"
    assert [block.get("chan") for block in algo[0]] == ["0", "1", "2"]


@pytest.mark.filterwarnings("ignore:MSCCL.. has no tiles")
@pytest.mark.parametrize("ending", ["xml", "json", "et"])
def test_a_plan_is_saved_in_any_format(ending, tmp_path):
    ring_all_reduce(4).plan().save(tmp_path / f"ring.{ending}", size=4000)
    assert rc.check_plan(tmp_path / f"ring.{ending}").correct


def test_a_plan_survives_pickling():
    plan = pickle.loads(pickle.dumps(ring_all_reduce(4).plan()))
    assert finish_ns(plan, "all_reduce", 4000) == 12000


@pytest.mark.parametrize("instances", [2, 3])
def test_references_of_different_sizes_are_replicated_correctly(instances):
    assert doubling_all_gather(8, instances).plan().check(strict=True).correct


def test_a_hang_at_large_sizes_is_a_warning_and_limits_the_xml():
    # A step of 4 chunks overflows 2 messages of 2 MiB once a chunk exceeds 1 MiB.
    with pytest.warns(rc.RankcastWarning, match=r"test_lang.py:\d+: .* hangs above 8 MiB"):
        xml = doubling_all_gather(8, 1).generate_xml()
    assert ElementTree.fromstring(xml).get("maxBytes") == str(8 << 20)


def test_many_messages_each_way_in_one_block_do_not_fill_the_connections():
    with program_for(AllGather(2, 9, True), **MANUAL) as program:
        for rank in (0, 1):
            for piece in chunk(rank, IN, 0, 9).split(9):
                piece.copy(1 - rank, sendtb=0, recvtb=0)
    assert program.plan().check(strict=True).correct


def test_a_remote_scratch_chunk_is_added_to_the_local_one():
    with program_for(AllReduce(2, 1, True)):
        aside = chunk(0, IN, 0).copy(0, "aside")
        chunk(1, IN, 0).reduce(aside).copy(0)
        assert Check()


@pytest.mark.parametrize("in_place", [True, False])
@pytest.mark.parametrize("instances", [1, 2])
def test_alltoall_through_scratch(in_place, instances):
    with program_for(AllToAll(3, 2, in_place), instances) as program:
        parts = [part for rank in range(3) for part in chunk(rank, IN, 0, 6).split(3)]
        for part in [part.copy(part.get_dst_rank(), "inbox") for part in parts]:
            part.copy(part.rank, OUT, part.get_dst_index())
        assert Check()
    assert program.collective.check(program)


@pytest.mark.parametrize("hoisted", [True, False])
def test_reduce_scatter_with_a_run_of_local_sums(hoisted):
    with program_for(ReduceScatter(4, 1, True), dependence_nop=hoisted, **MANUAL) as program:
        for rank in range(4):
            for peer in set(range(4)) - {rank}:
                term = chunk(peer, IN, rank).copy(rank, "terms", sendtb=1 + rank, recvtb=1 + peer)
                chunk(rank, OUT, 0).reduce(term, sendtb=0)
    assert blocks_of(program)[0] == ["nop"] * (2 if hoisted else 0) + ["re"] * 3


def test_group_covers_both_references():
    with program_for(AllReduce(2, 6, True)):
        assert chunk(0, IN, 4).group(chunk(0, OUT, 1, 2)) == chunk(0, IN, 1, 4)


def test_a_wrong_result_names_the_line_that_wrote_it(capsys):
    with program_for(AllReduce(2, 1, True)) as program:
        chunk(0, IN, 0).reduce(chunk(1, IN, 0))
        chunk(1, IN, 0).reduce(chunk(0, IN, 0))
        line = line_above()
        assert not Check()
        with pytest.raises(rc.WrongInputError, match="postcondition"):
            XML()
    printed = capsys.readouterr()
    assert printed.out == ""
    assert printed.err.startswith(f"{line}: postcondition")
    with pytest.raises(rc.WrongInputError, match=line):
        program.plan()


def test_steps_after_a_check_are_compiled_too():
    with program_for(AllReduce(2, 1, True)):
        total = chunk(0, IN, 0).reduce(chunk(1, IN, 0))
        assert not Check()
        total.copy(1)
        assert Check()


@pytest.mark.parametrize(
    ("second", "reason"),
    [
        ({"dst": 2, "sendtb": 0}, "it has to send to rank 1"),
        ({"dst": 1, "sendtb": 0, "ch": 1}, "it is on channel 0"),
        ({"dst": 1, "sendtb": 1}, "thread block 0 does that"),
    ],
)
def test_conflicting_thread_blocks_name_both_lines(second, reason):
    with program_for(AllGather(3, 1, True), **MANUAL):
        chunk(0, IN, 0).copy(1, sendtb=0, ch=0)
        first = line_above()
        chunk(0, IN, 0).copy(**second)
        line = line_above()
        with pytest.raises(rc.WrongInputError, match=rf"^{line}: .*{reason} \({first}\)"):
            Check()


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: chunk(4, IN, 0), "no rank 4"),
        (lambda: chunk(0, IN, -1), "index is -1"),
        (lambda: chunk(0, IN, 1 / 2), "index is 0.5"),
        (lambda: chunk(0, IN, 3, 2), "no chunk 4 of the input on rank 0"),
        (lambda: chunk(0, "nowhere", 0), "no chunk 0 of 'nowhere'"),
        (lambda: chunk(0, IN, 0).copy(2), "no link from rank 0 to rank 2"),
        (lambda: chunk(0, IN, 0).copy(1, OUT, 4), "no chunk 4 of the output"),
        (lambda: chunk(0, IN, 0).copy(1, ch="a"), "ch is 'a'"),
        (lambda: (chunk(0, IN, 0).copy(1, ch=-2), Check()), "ch is -2"),
        (lambda: chunk(0, IN, 0).reduce(chunk(1, OUT, 0)), "got None"),
        (lambda: chunk(0, IN, 0).reduce(chunk(1, IN, 0, 2)), "of size 2"),
        (lambda: chunk(0, IN, 0, 3).split(2), "cannot be split"),
        (lambda: chunk(0, IN, 0).group(chunk(1, IN, 0)), "different buffers"),
        (lambda: (chunk(0, IN, 0).copy(0, OUT), chunk(0, OUT, 0, 2).copy(1)), "before it is"),
        (lambda: (chunk(0, IN, 0, 2).copy(0, IN, 1), Check()), "partly overlap"),
    ],
)
def test_a_mistake_names_its_line(mistake, words):
    line = f"{__file__}:{mistake.__code__.co_firstlineno}"
    program = MSCCLProgram("test", topologies.ring(4), AllReduce(4, 4, False))
    with program, pytest.raises(rc.Error, match=f"^{line}: .*{words}"):
        mistake()


def test_a_reference_needs_an_open_program():
    with pytest.raises(rc.UnusableInputError, match="no program is open"):
        chunk(0, IN, 0)


def test_topologies():
    assert list(topologies.line(4).destinations(0)) == [1]
    assert list(topologies.star(3).sources(2)) == [0]
    assert [sum(row) for row in topologies.dgx1().links] == [6] * 8
    two = topologies.distributed_fully_connected(topologies.line(3), 2, 7)
    assert two.links[0] == [0, 1, 0, 7, 7, 7]
    table = "\tGPU0\tGPU1\tNIC0\nGPU0\t X \tNV4\tSYS\nGPU1\tNV4\t X \tPIX\n\nLegend:\n"
    assert topologies.nvlink_only(table).links == [[0, 4], [4, 0]]


class Expecting(Collective):
    """Its check compares the buffers with `wanted`."""

    def init_buffers(self):
        indexes = range(self.chunk_factor)
        inputs = [[Chunk(rank, index) for index in indexes] for rank in range(self.num_ranks)]
        return [{IN: own, OUT: own if self.inplace else [None] * len(own)} for own in inputs]

    def check(self, prog):
        print("compared")
        return prog.buffers == self.wanted


@pytest.mark.parametrize("origin", [0, 1])
def test_a_custom_check_decides(origin, capsys):
    collective = Expecting(2, 1, True)
    collective.wanted = [dict.fromkeys((IN, OUT), [Chunk(origin, 0)])] * 2
    with program_for(collective, instances=2):
        chunk(0, IN, 0).copy(1)
        assert Check() == (origin == 0)
    printed = capsys.readouterr()
    assert printed.out == ""
    assert ("Expecting.check returned False\n  compared" in printed.err) == (origin == 1)


def test_a_custom_check_sees_the_plans_result_and_not_the_trace():
    collective = Expecting(2, 1, True)
    with program_for(collective) as program:
        chunk(0, IN, 0).copy(1)
        program.steps.clear()
        collective.wanted = program.buffers
        assert not Check()


def test_a_collective_with_a_known_name_is_proved_as_that():
    class Broadcast(Collective):
        name = "broadcast"
        init_buffers = Expecting.init_buffers

    with program_for(Broadcast(3, 2, True), instances=2) as program:
        passed_on = chunk(2, IN, 0, 2).copy(0)
        assert not Check()
        passed_on.copy(1)
    assert program.plan().check().root == 2


def test_separate_buffers_make_a_plan_out_of_place():
    class Mislabelled(Expecting):
        def init_buffers(self):
            return Expecting(2, 1, False).init_buffers()

    with program_for(Mislabelled(2, 1, True)) as program:
        for rank in (0, 1):
            chunk(rank, IN, 0).copy(1 - rank, OUT, 0)
    program.collective.wanted = program.buffers
    with pytest.warns(rc.RankcastWarning, match="out of place"):
        assert 'inplace="0"' in program.generate_xml()


def add_random_step(program, rng, ranks, grain):
    def written(size):
        rank = rng.randrange(ranks)
        name, held = rng.choice(list(program.buffers[rank].items()))
        index = grain * rng.randrange(len(held) // grain)
        whole = index + size <= len(held) and None not in held[index : index + size]
        return chunk(rank, name, index, size) if whole else None

    manual = program.threadblock_policy is ThreadblockPolicy.manual
    size = grain * rng.choice([1, 1, 1, 2])
    moving = written(size)
    for _ in range(rng.randint(1, 4) if moving else 0):
        other = written(size)
        peer = other.rank if other else rng.randrange(ranks)
        # Block r sends to rank r + 1 and receives from r - 1, so that some steps fuse.
        seats = {"sendtb": (peer - 1) % ranks, "recvtb": (moving.rank + 1) % ranks, "ch": 0}
        seats = seats if rng.random() < (0.7 if manual else 0.2) else {"ch": 1 if manual else -1}
        if other and (peer, other.buffer) == (moving.rank, moving.buffer):
            continue
        if other and rng.random() < 0.5 and len(program.read(moving)[0].chunks) < 50:
            moving = other.reduce(moving, **seats)
        else:
            place = (other.buffer, other.index) if other else (rng.choice(["a", "b"]),)
            moving = moving.copy(peer, *place, **seats)


@pytest.mark.filterwarnings("ignore::rankcast.RankcastWarning")
@pytest.mark.parametrize("seed", range(150))
def test_a_random_program_compiles_to_a_plan_with_its_result(seed):
    rng = random.Random(seed)
    ranks, grain = rng.randint(2, 5), rng.choice([1, 2])
    collective = Expecting(ranks, 4 * grain, rng.random() < 0.5)
    options = {
        "threadblock_policy": rng.choice(["auto", "manual"]),
        "protocol": rng.choice(["Simple", "Simple", "LL"]),
        "instr_fusion": rng.random() < 0.8,
        "dependence_nop": rng.random() < 0.5,
    }
    with program_for(collective, rng.randint(1, 3), **options) as program:
        for _ in range(rng.randint(1, 40)):
            add_random_step(program, rng, ranks, grain)
    collective.wanted = program.buffers
    assert program.faults() == []


def test_the_example_runs(tmp_path):
    example = ROOT / "examples/python/two_level_all_reduce.py"
    environment = {"PYTHONPATH": str(Path(rc.__file__).parents[1])}
    done = subprocess.run([sys.executable, example], cwd=tmp_path, env=environment, timeout=300)
    assert done.returncode == 0
    assert rc.check_plan(tmp_path / "two_level.xml", strict=True, target="msccl").correct
