"""Short runs of what tests/bench does at length."""

from tests.kit import CASES
from tests.kit.farm import ABUSES, abuse, fail_over, unclear
from tests.kit.server import Server, wait_for


def test_losing_replicas_behind_haproxy_loses_no_call(lookup, tmp_path):
    result = fail_over(lookup, tmp_path, clients=6, calls_between=12)
    assert list(result.outcomes) == ["right"]
    assert all(result.served)


def test_rubbish_gets_a_result_or_a_clear_status():
    with Server("--idle-timeout=2s") as server:
        counts = abuse(server, sorted(CASES.glob("*/*.tflite")), range(300))
        assert unclear(counts) == []
        assert {kind for kind, _ in counts} == set(ABUSES)
        assert counts["mutated", "OK"] and counts["mutated", "INVALID_ARGUMENT"]
        wait_for(lambda: server.metric("litefit_reserved_bytes") == 0, "the reservations to end")
