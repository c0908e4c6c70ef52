import threading
import time

import pytest

from onetree import threads


def test_an_interrupt_stops_a_long_item_at_its_next_step():
    started, finished = threading.Event(), []

    def work(item):
        if not item:
            started.wait()
            raise KeyboardInterrupt
        started.set()
        for _ in range(3000):
            threads.run(time.sleep, [0.01], 1)
        finished.append(item)

    with pytest.raises(KeyboardInterrupt):
        threads.run(work, [0, 1], 2)
    assert not finished
    assert threads.run(abs, [-1, -2], 2) == [1, 2]
