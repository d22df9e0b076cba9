"""Writes Kineto profiles. Times are microseconds."""

import json

EPOCH = 1_700_000_000_000_000
COMPUTE, NETWORK = 7, 20
# 1,000 bytes take 1 us on each link.
LINKS = "bandwidth=1GB/s,latency=0"


class Profile:
    def __init__(self, rank, world=2, start=0, clock=0):
        self.head = {"distributedInfo": {"rank": rank, "world_size": world}}
        self.rank, self.clock, self.events, self.calls = rank, clock, [], 0
        self.add("user_annotation", "ProfilerStep#1", start, 10_000)

    def add(self, category, name, start, length, thread=1, **args):
        ts = EPOCH + self.clock + start
        event = {"ph": "X", "cat": category, "name": name, "tid": thread, "ts": ts, "dur": length}
        self.events.append({**event, "args": args})

    def call(self, name, start, length=0, thread=1):
        self.calls += 1
        self.add("cuda_runtime", name, start, length, thread, correlation=self.calls)
        return self.calls

    def kernel(self, launch, start, end, name="gemm", stream=COMPUTE, thread=1, **args):
        call = self.call("cudaLaunchKernel", launch, thread=thread)
        self.add("kernel", name, start, end - start, stream=stream, correlation=call, **args)

    def collective(self, launch, start, end, name="allreduce", size=1000, ranks=(0, 1), **args):
        args = arguments(name, size, ranks) | args
        self.kernel(launch, start, end, "ncclDevKernel_Generic(void*)", NETWORK, **args)

    def old_collective(self, launch, start, end, name="all_reduce", stream=NETWORK, group=None):
        """Before PyTorch 2.2, only the host's operators describe it: 250 floats."""
        values = ["", "5", "99", "0", "", "[]", "[]"] + ([str(group)] if group else [])
        parameters = {"Concrete Inputs": values, "Input type": ["TensorList"]}
        self.add("cpu_op", "record_param_comms", launch - 2, 4, **parameters)
        shapes = {"Input Dims": [[10, 25]], "Input type": ["float"]}
        self.add("user_annotation", f"nccl:{name}", launch - 1, 2, **shapes)
        self.kernel(launch, start, end, "ncclKernel_SendRecv_RING_SIMPLE(void*)", stream)

    def wait(self, time, stream, on):
        record = self.call("cudaEventRecord", time)
        call = self.call("cudaStreamWaitEvent", time)
        names = {"wait_on_stream": on, "wait_on_cuda_event_record_corr_id": record}
        self.add(
            "cuda_sync", "Stream Wait Event", time, 0, stream=stream, correlation=call, **names
        )

    def text(self):
        return json.dumps({**self.head, "traceEvents": self.events})


def arguments(name, size, ranks):
    return {
        "Collective name": name,
        "In msg nelems": size // 2,
        "dtype": "BFloat16",
        "Group size": len(ranks),
        "Process Group Name": f"from {ranks[0]}",
        "Process Group Ranks": str(list(ranks)),
    }


def forecast(rankcast, profiles, *flags):
    save(rankcast, profiles)
    return rankcast.json("run", ".", *flags)


def save(rankcast, profiles):
    for profile in profiles:
        (rankcast.folder / f"kineto.{profile.rank}.json").write_text(profile.text())


def finishes(result):
    return [rank["finish_ns"] / 1000 for rank in result["ranks"]]


def mentions(result, text):
    return any(text in warning for warning in result["warnings"])
