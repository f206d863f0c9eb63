"""Defer Ctrl-C during operations that cannot be interrupted cleanly."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def defer_interrupts() -> Iterator[None]:
    """Deliver a SIGINT that arrives during the block only when the block ends.

    On POSIX, threads and processes that start in the block inherit a signal mask that blocks
    SIGINT permanently, so only this process reacts to a signal that is sent to its process group.
    """
    received_signals: list[int] = []
    try:
        with ExitStack() as stack:
            # The mask is not sufficient, since an existing thread may receive the signal.
            if threading.current_thread() is threading.main_thread():
                previous_handler = signal.signal(
                    signal.SIGINT, lambda number, _: received_signals.append(number)
                )
                stack.callback(signal.signal, signal.SIGINT, previous_handler)
            if sys.platform != "win32":
                previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
                stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, previous_mask)
            yield
    finally:
        if received_signals:
            signal.raise_signal(signal.SIGINT)
