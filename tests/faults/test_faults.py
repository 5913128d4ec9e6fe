import pytest

from tests.faults.suite import WEIGHTS, plan, trial


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    with trial(tmp_path_factory.mktemp("faults"), events=10_000, seed=0) as prepared:
        yield prepared


def test_the_promises_hold_through_one_fault_of_each_kind(prepared):
    report = prepared.run(plan(len(WEIGHTS), seed=0), workers=2)
    assert report.problems == []
    assert report.faults.keys() == WEIGHTS.keys()
    assert all(report.checked.values())


def test_without_fencing_a_paused_worker_breaks_them_and_the_checker_says_so(prepared):
    report = prepared.run(["haunt"], workers=2, fenced=False)
    said = "\n".join(report.problems)
    assert "keys differ" in said
    assert "lists are not exact" in said
