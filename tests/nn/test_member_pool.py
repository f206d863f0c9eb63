"""The thread pool of a committee's members."""

from threading import Event

import pytest

from stellarnn.nn import Network
from stellarnn.nn.member_pool import open_member_pool


@pytest.mark.parametrize("threads", [1, 2])
def test_open_member_pool_limits_networks_to_one_thread(threads):
    networks = [Network([2, 1], threads=threads) for _ in range(3)]
    with open_member_pool(networks, threads, Event()) as map_in_pool:
        assert list(map_in_pool(lambda network: network.threads, networks)) == [1, 1, 1]
    assert all(network.threads == threads for network in networks)


def test_open_member_pool_interrupt_sets_stop_event():
    networks = [Network([2, 1]) for _ in range(2)]
    stop = Event()
    with pytest.raises(KeyboardInterrupt), open_member_pool(networks, 2, stop):
        raise KeyboardInterrupt
    assert stop.is_set()
