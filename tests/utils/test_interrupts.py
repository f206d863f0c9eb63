import signal

import pytest

from stellarnn._utils.interrupts import defer_interrupts


def test_defer_interrupts_signal_in_block_raises_after_block():
    completed_steps = []

    def run_block():
        with defer_interrupts():
            signal.raise_signal(signal.SIGINT)
            completed_steps.append("block")

    with pytest.raises(KeyboardInterrupt):
        run_block()
    assert completed_steps == ["block"]
    assert signal.SIGINT not in signal.pthread_sigmask(signal.SIG_BLOCK, [])
