"""The cases of the speed benchmark. Each is unpacked or generated when it is first needed."""

from dataclasses import dataclass
from pathlib import Path

from astra_case import Case, prepare

DENSE_512 = "--model llama3-70b --layers 32 --tp 8 --pp 4 --dp 16 --global-batch 64"
EXPERTS_128 = "--model mixtral-8x7b --tp 2 --pp 2 --dp 32 --ep 8 --global-batch 128"
LLAMA_405B = "--model llama3-405b --tp 8 --pp 16 --sequence-parallel --distributed-optimizer"
JITTERED_1024 = "--model llama3-70b --tp 8 --pp 4 --dp 32 --jitter 0.03"

# Flags of `rankcast gen transformer`, for steps that both simulators read as Chakra traces.
GENERATED_CASES = {
    "dense_512": DENSE_512,
    "dense_512_jitter": f"{DENSE_512} --jitter 0.03",
    "experts_128": EXPERTS_128,
}


@dataclass(frozen=True)
class Uneven:
    """A case that ASTRA-sim cannot express, and which is set against its run of the even one."""

    even_case: str
    cluster: str = "base: dgx-h100"  # Lines of a cluster file.
    step: str = ""  # Generator flags, if the step is not the even case's.


UNEVEN_CASES = {
    "dense_512_straggler": Uneven(
        "dense_512", "base: dgx-h100\noverrides: [{ranks: 77, speed: 0.8}]"
    ),
    "dense_512_degraded_link": Uneven(
        "dense_512", "base: dgx-h100\noverrides: [{at: node9/nic5, scale: 0.25}]"
    ),
    "dense_512_jitter_oversubscribed": Uneven(
        "dense_512_jitter", "base: dgx-h100:oversubscription=2"
    ),
    "dense_512_oversubscribed": Uneven("dense_512", "base: dgx-h100:oversubscription=2"),
    "experts_128_uneven": Uneven("experts_128", step=f"{EXPERTS_128} --expert-skew 1"),
}

# A name that ends in _x10 has ten times the trace nodes of its _x1.
SCALE_CASES = {
    "405b_131072": f"{LLAMA_405B} --dp 1024 --global-batch 16384",
    "405b_16384_jitter": f"{LLAMA_405B} --dp 128 --global-batch 2048 --jitter 0.03",
    "405b_jitter_x1": f"{LLAMA_405B} --dp 819 --global-batch 13104 --jitter 0.03",
    "405b_jitter_x10": f"{LLAMA_405B} --dp 8192 --global-batch 131072 --jitter 0.03",
    "longer_x1": f"{JITTERED_1024} --global-batch 256",
    "longer_x10": f"{JITTERED_1024} --global-batch 2560",
    "wider_x1": f"{JITTERED_1024} --global-batch 256",
    "wider_x10": "--model llama3-70b --tp 8 --pp 4 --dp 320 --jitter 0.03 --global-batch 2560",
}


def write_machine(case: Case) -> None:
    """Nodes of eight H100s, as near as ASTRA-sim's files can say it."""
    ranks = len(list(case.folder.glob("w.*.et")))
    case.write_network([("Switch", 8, 400, 936.25), ("Switch", ranks // 8, 50, 2000)])
    collectives = ["all-reduce", "all-gather", "reduce-scatter", "all-to-all"]
    system = {
        "scheduling-policy": "LIFO",
        "endpoint-delay": 10,
        "active-chunks-per-dimension": 1,
        "preferred-dataset-splits": 4,
        "collective-optimization": "localBWAware",
        "local-mem-bw": 3350,
        "peak-perf": 989,
        "roofline-enabled": 1,
    }
    algorithms = {f"{collective}-implementation": ["ring", "ring"] for collective in collectives}
    case.write_json("system.json", system | algorithms)
    case.write_json("remote_memory.json", {"memory-type": "NO_MEMORY_EXPANSION"})


class Inputs:
    def __init__(self, rankcast: Path, archives: Path, scratch: Path) -> None:
        self.rankcast = rankcast
        self.archives = {path.name.split(".")[0]: path for path in archives.glob("*.tar.zst")}
        self.scratch = scratch

    def case_names(self) -> list[str]:
        return [*sorted(self.archives), *GENERATED_CASES]

    def generate(self, name: str, flags: str) -> Path:
        step = self.scratch / f"{name}.json"
        prepare(self.rankcast, "gen", "transformer", *flags.split(), "-o", step)
        return step

    def case(self, name: str) -> Case:
        case = Case(self.scratch / name, aware=name.endswith("_aware"))
        if case.folder.exists():
            return case
        if name in self.archives:
            prepare("tar", "-xf", self.archives[name], "-C", self.scratch)
        else:
            case.folder.mkdir()
            step = self.generate(name, GENERATED_CASES[name])
            prepare(self.rankcast, "convert", step, case.folder / "w.et")
            write_machine(case)
        return case

    def forecast(self, name: str) -> tuple[str, Path, list[str]]:
        """The case to set it against, and the folder and arguments of `rankcast run`."""
        uneven = UNEVEN_CASES.get(name)
        if uneven is None:
            files = ["--cluster", "network.yml", "--system", "system.json"]
            return name, self.case(name).folder, ["w", *files]
        cluster = self.scratch / f"{name}.yaml"
        cluster.write_text(f"format: 1\n{uneven.cluster}\n")
        workload = str(self.generate(name, uneven.step)) if uneven.step else "w"
        folder = self.case(uneven.even_case).folder
        return uneven.even_case, folder, [workload, "--cluster", str(cluster)]
