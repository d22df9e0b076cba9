"""What was loaded in one call is not overwritten in another."""

import pytest
import rankcast as rc
from support.plans import put_json


def test_no_output_replaces_the_file_of_a_loaded_input(tmp_path):
    builder = rc.WorkloadBuilder(ranks=2)
    builder.collective("all_gather", 4000)
    paths = {name: tmp_path / name for name in ("w.json", "puts.json", "c.yaml")}
    builder.build().save(paths["w.json"])
    paths["puts.json"].write_text(put_json())
    paths["c.yaml"].write_text("format: 1\nbase: switch:2\n")
    before = [path.read_bytes() for path in paths.values()]
    workload, plan = rc.Workload(paths["w.json"]), rc.Plan(paths["puts.json"])
    cluster = rc.Cluster(paths["c.yaml"])
    rc.run(workload, cluster)
    for write in [
        lambda: workload.save(paths["w.json"]),
        lambda: plan.save(paths["puts.json"]),
        lambda: rc.run(workload, cluster, timeline=paths["w.json"]),
        lambda: rc.run(workload, cluster, plans=plan, timeline=paths["puts.json"]),
        lambda: rc.run(workload, cluster, report=paths["c.yaml"]),
    ]:
        with pytest.raises(rc.UnusableInputError, match="would be overwritten"):
            write()
    assert [path.read_bytes() for path in paths.values()] == before


def test_two_outputs_do_not_share_a_file(tmp_path):
    builder = rc.WorkloadBuilder(ranks=2)
    builder.compute("1us")
    with pytest.raises(rc.UnusableInputError, match="another output"):
        rc.run(builder.build(), timeline=tmp_path / "x.json", report=tmp_path / "x.json")
