"""Helpers for tests that compare forecasts."""

# One byte takes one nanosecond, and nothing else costs time.
BYTE_PER_NS = "bandwidth=1GB/s,latency=0"


def finish_times(rankcast, workload, *flags, ranks=0):
    """On a switch of `ranks` GPUs if that is given."""
    cluster = ["--cluster", f"switch:{ranks},{BYTE_PER_NS}"] if ranks else []
    result = rankcast.json("run", workload, *cluster, *flags)
    return [rank["finish_ns"] for rank in result["ranks"]]


def warnings_of(rankcast, workload, *flags):
    return "\n".join(rankcast.json("run", workload, *flags)["warnings"])


def assert_refused(rankcast, arguments, *phrases, status=None):
    done = rankcast(*arguments, status=status)
    assert done.returncode in (1, 2), done.stdout + done.stderr
    assert done.stdout == ""
    for phrase in [*phrases, "fix: "]:
        assert phrase in done.stderr


def assert_survives_conversion(rankcast, workload, *flags, reading=()):
    """Converts to JSON and then to .et. `reading` holds the flags that only the original needs."""

    def forecast(*source):
        return rankcast.json("run", *source, *flags)["ranks"]

    expected = forecast(workload, *reading)
    rankcast("convert", workload, "json/copy.json", *reading)
    assert forecast("json/copy.json") == expected
    rankcast("convert", "json/copy.json", "et/copy.et")
    assert forecast("et/copy") == expected
