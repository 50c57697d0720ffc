"""`calve write` through a network that loses answers and refuses calls."""

from support.faulty_proxy import COMMIT_FAULTS, FaultyProxy, at_random, is_commit
from support.iceberg import Warehouse
from support.writing import Target


def test_no_row_is_lost_or_doubled(server):
    target = Target(Warehouse(server))
    # Later chunks add columns, and widen one.
    rows = [{"n": n, "t": n // 90 / 2 or 0, f"c{n // 40}": n} for n in range(150)]
    with FaultyProxy(server, at_random(seed=1, others=0.02)) as proxy:
        target.write(rows, "--chunk-rows", 5, "--endpoint", proxy.url)
    assert proxy.commit_faults.keys() == set(COMMIT_FAULTS)
    assert "DELETE" not in {method for method, _, _ in proxy.requests}
    found = [{k: v for k, v in row.items() if v is not None} for row in target.rows(by="n")]
    assert found == rows


def test_a_load_resumes_after_a_commit_whose_fate_it_never_learnt(server):
    target = Target(Warehouse(server))
    rows = [{"n": n} for n in range(9)]
    commits = []

    def fail_from_the_second_commit(method, path):
        if is_commit(method, path):
            commits.append(path)
            return "drop after" if len(commits) == 2 else None
        return "503" if len(commits) >= 2 else None

    flags = ["--chunk-rows", 3, "--load-id", "a"]
    with FaultyProxy(server, fail_from_the_second_commit) as proxy:
        assert "Run the same command" in target.refusal(rows, *flags, "--endpoint", proxy.url)
    assert target.column("n") == list(range(6))
    target.write(rows, *flags)
    assert target.column("n") == list(range(9))
