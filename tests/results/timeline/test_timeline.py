"""Both timeline formats, read with decoders that share nothing with the program."""

import json
from collections import defaultdict, namedtuple

import pytest
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TrackEvent
from support.small_step import HOSTILE, write_many_ranks, write_step

Box = namedtuple("Box", "rank track name start end")
Timeline = namedtuple("Timeline", "boxes arrows counters")


def read_chrome(path):
    events = json.loads(path.read_text())["traceEvents"]
    names = {(e["name"], e["pid"], e["tid"]): e["args"].get("name") for e in events if "args" in e}
    boxes, ends, counters = defaultdict(list), defaultdict(dict), defaultdict(list)
    for event in events:
        place, start = (event["pid"], event["tid"]), round(event.get("ts", 0) * 1000, 3)
        if event["ph"] == "X":
            rank = names["process_name", event["pid"], 1]
            end = round(start + event["dur"] * 1000, 3)
            track = names[("thread_name", *place)].strip()
            boxes[place].append(Box(rank, track, event["name"], start, end))
        elif event["ph"] in "sf":
            around = [box for box in boxes[place] if box.start <= start < box.end]
            ends[event["id"]][event["ph"]] = around[0].name
        elif event["ph"] == "C":
            counters[event["name"]].append((start, event["args"]["utilisation %"]))
    for track in boxes.values():
        assert all(a.end <= b.start for a, b in zip(track, track[1:], strict=False))
    arrows = [(end["s"], end["f"]) for end in ends.values()]
    return Timeline({box for track in boxes.values() for box in track}, arrows, counters)


def read_perfetto(path):
    tracks, begun, ends = {}, {}, defaultdict(list)
    boxes, counters = set(), defaultdict(list)

    def rank_of(track):
        if track.name.startswith("Rank "):
            return track.name
        return rank_of(tracks[track.parent_uuid]) if track.parent_uuid else "Overview"

    packets = Trace.FromString(path.read_bytes()).packet
    for packet in sorted(packets, key=lambda packet: packet.timestamp):
        assert packet.trusted_packet_sequence_id
        if packet.HasField("track_descriptor"):
            tracks[packet.track_descriptor.uuid] = packet.track_descriptor
            continue
        event, track = packet.track_event, tracks[packet.track_event.track_uuid]
        if event.type == TrackEvent.TYPE_SLICE_BEGIN:
            assert track.uuid not in begun
            begun[track.uuid] = (event.name, packet.timestamp)
        for flow in [*event.flow_ids, *event.terminating_flow_ids]:
            ends[flow].append(begun[track.uuid][0])
        if event.type == TrackEvent.TYPE_SLICE_END:
            boxes.add(Box(rank_of(track), track.name, *begun.pop(track.uuid), packet.timestamp))
        if event.type == TrackEvent.TYPE_COUNTER:
            assert track.counter.unit_name == "%"
            counters[track.name].append((packet.timestamp, event.double_counter_value))
    assert not begun
    return Timeline(boxes, [tuple(pair) for pair in ends.values()], counters)


def area(levels):
    return sum((b[0] - a[0]) * a[1] / 100 for a, b in zip(levels, levels[1:], strict=False))


FORMATS = pytest.mark.parametrize(
    ("name", "read"), [("t.json", read_chrome), ("t.pftrace", read_perfetto)]
)


@FORMATS
def test_holds_the_runs_own_times(rankcast, tmp_path, name, read):
    result = rankcast.json(*write_step(tmp_path), "--timeline", name)
    boxes, arrows, counters = read(tmp_path / name)
    group = "Communicator " + result["collectives"][0]["communicator"]
    assert {
        Box("Rank 0", "Compute", "forward", 0, 1000),
        Box("Rank 0", group, "waiting", 1000, 3000),
        Box("Rank 0", group, "gradients", 3000, 5200),
        Box("Rank 0", "Lane 0", "transfer", 3000, 4100),
        Box("Rank 0", "Send", "put", 5200, 5800),
        Box("Rank 1", "Compute", HOSTILE, 5800, 6200),
        Box("Overview", "Critical path", "forward", 0, 3000),
    } <= boxes
    for rank in result["ranks"]:
        own = [box.end for box in boxes if box.rank == f"Rank {rank['rank']}"]
        assert max(own) == rank["finish_ns"]
    assert arrows == [("put", "get")]
    assert area(counters["gpu0 -> gpu1"]) == 2500
    assert counters["gpu0 -> gpu1"][-1] == (5700, 0)


@FORMATS
@pytest.mark.parametrize("log", ["log.csv", "log.jsonl"])
def test_a_saved_log_gives_the_same_timeline(rankcast, tmp_path, name, read, log):
    arguments = write_step(tmp_path, '=a,"b"\nc')
    rankcast(*arguments, "--events", "all", "--log", log, "--timeline", name)
    rankcast("timeline", log, "-o", "again-" + name)
    assert read(tmp_path / ("again-" + name)) == read(tmp_path / name)


def test_both_formats_round_the_ends_of_a_box_alike(rankcast, tmp_path):
    """Rounded apart, the second box's start (1.6 ns) and length (1.6 ns) would reach 4 ns."""
    node = {"NodeType": "Compute", "ComputeTime": 1600}
    graph = [node | {"ID": number} for number in range(3)]
    (tmp_path / "w.json").write_text(json.dumps({"time_unit": "ps", "workload_graph": graph}))
    for name, read in [("t.json", read_chrome), ("t.pftrace", read_perfetto)]:
        rankcast("run", "w.json", "--ranks", 1, "--timeline", name, "--events", "compute")
        spans = sorted((box.start, box.end) for box in read(tmp_path / name).boxes)
        assert spans == [(0, 2), (2, 3), (3, 5)]


def test_a_large_run_averages_its_links_and_says_so(rankcast, tmp_path):
    result = rankcast.json(*write_many_ranks(tmp_path, layers=6), "--timeline", "t.json")
    assert any("Plan steps are left out" in warning for warning in result["warnings"])
    boxes, _, counters = read_chrome(tmp_path / "t.json")
    assert not any(box.track.startswith("Lane") for box in boxes)
    busiest = result["busiest_links"][0]
    expected = busiest["bytes"] / busiest["bandwidth_gb_s"]
    assert area(counters[busiest["link"]]) == pytest.approx(expected, rel=1e-3)


def test_a_log_as_a_spreadsheet_saves_it(rankcast, tmp_path):
    text = "\ufeffEnd_ns;Rank;EVENT;start_ns;mine\r\n\r\n# kept\r\n7,5;3.0; Compute;2;x\r\n;;;;\r\n"
    (tmp_path / "log.csv").write_bytes(text.encode())
    rankcast("timeline", "log.csv", "-o", "t.json")
    assert read_chrome(tmp_path / "t.json").boxes == {Box("Rank 3", "Compute", "compute", 2, 8)}


def astra_line(verb, rank, tick, node, name, kind):
    fields = f"sys->id={rank}, tick={tick}, node->id={node}, node->name={name}, node->type={kind}"
    return f"[2025-01-01T00:00:00+00:00] [D] <workload>: {verb},{fields}\n"


def test_astra_sims_log_in_rotated_parts_after_an_earlier_run(rankcast, tmp_path):
    (tmp_path / "log").mkdir()
    (tmp_path / "log/log.1.log").write_text(
        astra_line("issue", 0, 0, 1, "old", 4)
        + astra_line("callback", 0, 900, 1, "old", 4)
        + astra_line("issue", 0, 0, 0, "groups", 1)
        + astra_line("issue", 0, 0, 1, "a, b=c", 4)
    )
    (tmp_path / "log/log.log").write_text(
        astra_line("callback", 0, 40, 1, "a, b=c", 4)
        + astra_line("issue", 1, 40, 2, "reduce", 7)
        + astra_line("callback", 1, 95, 2, "reduce", 7)
        + "[2025-01-01T00:00:00+00:00] [I] <workload>: sys[0] finished, 95 cycles\n"
    )
    assert "holds 2 runs" in rankcast("timeline", "log", "-o", "t.json").stderr
    assert read_chrome(tmp_path / "t.json").boxes == {
        Box("Rank 0", "Compute", "a, b=c", 0, 40),
        Box("Rank 1", "Collectives", "reduce", 40, 95),
    }


HEADER = "format,event,rank,start_ns,end_ns\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("hello\n", "not an event log"),
        ("<workload>: sys[0] finished, 95 cycles\n", "trace-enabled"),
        ("issue,sys->id=0, tick=", "log.txt:1"),
        (HEADER + "2,compute,0,0,1\n", "format 2"),
        (HEADER + "1,compute,0,5,1\n", "log.txt:2"),
        (HEADER + "1,compute,-1,0,1\n", "rank"),
        (HEADER + "#N/A,compute,0,0,1\n", "#N/A"),
        ("event;rank;start_ns;end_ns\ncompute;0;0;1.000\n", "thousands"),
        (HEADER + "1,nap,0,0,1\n", "nap"),
        (HEADER + "1,compute,0,0\n", "4 cells"),
        (HEADER + '1,"compute,0,0,1\n', "never closed"),
        ('{"event":"compute","rank":0,"start_ns":0}\n', "end_ns"),
        ('{"event":"compute","rank":0,\n', "JSON"),
    ],
)
def test_a_bad_log_is_refused(rankcast, tmp_path, content, message):
    (tmp_path / "log.txt").write_text(content)
    assert message in rankcast("timeline", "log.txt", "-o", "t.json", status=2).stderr
    assert not (tmp_path / "t.json").exists()


def test_the_reference_engine_does_not_offer_events_that_it_lacks(rankcast):
    model = ["--layers", 1, "--hidden", 64, "--heads", 2, "--seq", 8, "--tp", 2]
    rankcast("gen", "transformer", *model, "-o", "w.json")
    done = rankcast("run", "w.json", "--engine", "reference", "--timeline", "t.json")
    assert "--events all" not in done.stderr


def test_a_timeline_does_not_replace_its_log(rankcast, tmp_path):
    (tmp_path / "log.json").write_text("rows")
    done = rankcast("timeline", "log.json", "-o", "log.json", status=2)
    assert "would be overwritten" in done.stderr
    assert (tmp_path / "log.json").read_text() == "rows"
