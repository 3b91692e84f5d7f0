from ipaddress import IPv4Address

import pytest

from camrig.netns import bpf, links


def test_neighbouring_addresses_merge_into_ranges():
    first = int(IPv4Address("10.0.0.254"))
    found = bpf.ranges(["10.0.1.0", "10.0.0.254", "10.0.1.2", "10.0.0.255", "10.0.1.0"])
    assert found == ((first, first + 2), (first + 4, first + 4))


def test_a_filter_too_long_for_the_kernel_is_refused():
    scattered = tuple((n, n) for n in range(0, 4000, 2))
    with pytest.raises(OSError, match="too many"):
        bpf.drop([(scattered, bpf.ANYWHERE)])


@pytest.mark.parametrize(
    ("stencil", "values"),
    [
        (links.neighbour, (7, "10.1.2.3", "02:00:0a:01:02:03")),
        (links.veth, (100, "port-of-15-long", 50, "peer-of-15-long", "02:00:0a:01:02:03", 9)),
        (links.set_master, (101, 100)),
    ],
)
def test_a_stencil_gives_what_pyroute2_would(stencil, values):
    assert stencil(*values) == stencil.__wrapped__(*values)
