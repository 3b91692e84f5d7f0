from hypothesis import given, settings
from hypothesis import strategies as st

from camrig.bench.audit.spans import size, union, without

SPANS = st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)), max_size=6)


def members(spans):
    return {n for span in spans for n in range(*span)}


@settings(derandomize=True, deadline=None, database=None)
@given(SPANS, SPANS)
def test_spans_behave_as_sets(some, holes):
    left = without(union(some), union(holes))
    assert members(left) == members(some) - members(holes)
    assert size(left) == len(members(left))
    assert left == union(left)
