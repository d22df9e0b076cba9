"""Jobs from Python: a file, or a list of Job."""

import pytest
import rankcast

CLUSTER = "fat-tree:2x2,oversubscription=2,bandwidth=1GB/s,latency=0"
SEND = """{"format": 1, "ngpus": 2, "workload_graph": [
  {"ID": 0, "NodeType": "Send", "Ranks": 0, "Peer": 1, "CommSize": 1000},
  {"ID": 1, "NodeType": "Receive", "Ranks": 1, "Peer": 0, "CommSize": 1000}]}"""


def test_a_list_of_jobs_runs_as_its_file_does(tmp_path):
    send, listing = tmp_path / "send.json", tmp_path / "jobs.yaml"
    send.write_text(SEND)
    listing.write_text(
        "jobs:\n- {workload: send.json, gpus: [0, 2]}\n"
        "- {workload: send.json, gpus: '1,3', start: 500 ns, repeats: 2}\n"
    )
    late = rankcast.Job(rankcast.Workload(send), "1,3", start="500 ns", repeats=2)
    result = rankcast.run([rankcast.Job(send, range(0, 4, 2)), late], CLUSTER)
    assert [(job.finish_ns, job.alone_ns) for job in result.jobs] == [(1500, 1000), (3000, 2000)]
    assert rankcast.run(listing, CLUSTER).jobs == result.jobs
    assert "send-2" in result._repr_html_()
    with pytest.raises(rankcast.UnusableInputError, match="0 repeats"):
        rankcast.run([rankcast.Job(send, repeats=0)], CLUSTER)
