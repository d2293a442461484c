"""SIGKILL at random moments under load: python -m benchmarks.kills [TIMES]"""

import random
import sys
import tempfile
import time
from pathlib import Path

from tests.collector.test_faults import Load, whole_runs
from tests.serving import Server


def main(times):
    load, chance, lost = Load(), random.Random(1), 0
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder)).start()
        try:
            for _ in range(times):
                load.until(server.url, lambda: (time.sleep(chance.random() * 1.5), server.kill()))
                lost += len(load.acknowledged - whole_runs(server.start()))  # which fails on a repeat or half a run
        finally:
            server.kill()
    print(f"{times} kills, {len(load.acknowledged):,} runs acknowledged, {lost} lost, none stored twice or in part")
    return lost


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if len(sys.argv) > 1 else 50) > 0)
