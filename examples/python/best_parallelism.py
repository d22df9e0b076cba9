"""Finds the fastest split of a model over tensor, pipeline and data parallelism, and plots it.

Usage: python best_parallelism.py [--model llama3-70b] [--gpus 256] [--plot parallelism.png]
"""

import argparse

import matplotlib.pyplot as plt
import rankcast

PARTS = {
    "compute_ns": ("compute", "#0072b2"),
    "exposed_comm_ns": ("exposed communication and pipeline waits", "#e69f00"),
    "other_ns": ("idle", "#999999"),
}


def search(model: str, gpus: int, batch: int, cluster: str) -> rankcast.SweepResult:
    return rankcast.sweep(
        workload=rankcast.transformer,
        model=model,
        tp=[1, 2, 4, 8],
        pp=[1, 2, 4, 8, 16],
        dp=[count for count in range(1, gpus + 1) if gpus % count == 0],
        where=lambda point: point.tp * point.pp * point.dp == gpus,
        global_batch=batch,
        sequence_parallel=True,
        distributed_optimizer=True,
        cluster=cluster,
    )


def fits(row: rankcast.Record) -> bool:
    return row.capacity_bytes is None or bool(row.memory_bytes <= row.capacity_bytes)


def label(row: rankcast.Record) -> str:
    return f"TP {row.tp}, PP {row.pp}, DP {row.dp}"


def plot(rows: list[rankcast.Record], title: str, path: str) -> None:
    figure, axes = plt.subplots(figsize=(9, 1.8 + 0.3 * len(rows)), layout="constrained")
    for place, row in enumerate(rows):
        left = 0.0
        for column, (name, colour) in PARTS.items():
            rest = row.finish_ns / 1e9 - left
            seconds = rest if column == "other_ns" else row[column] / 1e9
            alpha = 1 if fits(row) else 0.3
            legend = name if place == 0 else None
            axes.barh(place, seconds, left=left, color=colour, alpha=alpha, label=legend)
            left += seconds
        axes.text(left, place, f" {row.memory_bytes / 2**30:.0f} GiB", va="center", size="small")
    axes.set_yticks(range(len(rows)), [label(row) for row in rows])
    axes.invert_yaxis()
    axes.set_xlim(0, 1.12 * max(row.finish_ns for row in rows) / 1e9)
    axes.set(title=title, xlabel="step time (s); pale bars do not fit in a GPU's memory")
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description="Finds the fastest TP, PP and DP for a model.")
    parser.add_argument("--model", default="llama3-70b")
    parser.add_argument("--gpus", type=int, default=256)
    parser.add_argument("--batch", type=int, default=256)
    parser.add_argument("--cluster", default="dgx-h100")
    parser.add_argument("--plot", default="parallelism.png")
    flags = parser.parse_args()

    table = search(flags.model, flags.gpus, flags.batch, flags.cluster)
    for row in table:
        if row.error:
            print(f"{label(row)} is left out: {row.error.splitlines()[0]}")
    rows = [row for row in table if not row.error]
    rows.sort(key=lambda row: (not fits(row), row.finish_ns))
    if not rows or not fits(rows[0]):
        raise SystemExit("No split fits in memory. Try more GPUs.")
    plot(rows, f"{flags.model} on {flags.gpus} GPUs of {flags.cluster}", flags.plot)
    best = rows[0]
    print(f"Best: {label(best)}, {best.finish_ns / 1e9:.2f} s a step. See {flags.plot}")


if __name__ == "__main__":
    main()
