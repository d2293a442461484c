"""From the deciding span's arrival to the webhook: python -m benchmarks.alert_latency [--trials 10]

The server is the real one. The baseline, in the same run, is how soon that span shows in the views.
"""

import argparse
import random
import statistics
import tempfile
import time
from pathlib import Path

from standardwebhooks import Webhook

from tests.alerts.listening import SECRET, Listener
from tests.alerts.loops import run, series, stuck_run
from tests.serving import Server, eventually


def drift(server, loop):
    server.send(*series(loop, (300, {})))
    return series(loop, (20, {"accepted": False}), first=300)


def burst(server, loop):
    """Overlapping runs that have only just ended, of which the first ends last."""
    start, chance = time.time() - 20, random.Random(loop)
    runs = [
        run(loop, start + n / 1000, usd=0.01 if n < 300 else 0.03, iterations=chance.randint(1, 4)) for n in range(350)
    ]
    runs[0] = run(loop, start + 0.2995, iterations=4)
    server.send(*[span for spans in runs[:300] for span in spans][1:])
    return [span for spans in runs[300:] for span in spans] + runs[0][:1]


def stuck(server, loop):
    return stuck_run(loop)[0]


def unpriced(server, loop):
    return run(loop, usd=None, model="home-made")


def measure(server, listener, case, loop):
    spans = case(server, loop)
    time.sleep(random.uniform(0.5, 1.5))
    sent = time.time()
    server.send(*spans)
    visible = time.time() - sent
    (heard, *_) = eventually(lambda: [each for each in listener.heard if each.json["data"]["loop"] == loop])
    Webhook(SECRET).verify(heard.body, heard.headers)
    return heard.at - sent, visible


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=10)
    trials, listener = parser.parse_args().trials, Listener()
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder), f'[[webhooks]]\nurl = "{listener.url}"\nsecret = "{SECRET}"').start()
        try:
            print(f"{'seconds':10}{'median':>8}{'longest':>9}{'in the views, median':>22}")
            for case in (drift, burst, stuck, unpriced):
                measured = [measure(server, listener, case, f"{case.__name__}{n}") for n in range(trials)]
                heard, visible = zip(*measured, strict=True)
                print(
                    f"{case.__name__:10}{statistics.median(heard):8.2f}{max(heard):9.2f}{statistics.median(visible):22.2f}"
                )
        finally:
            server.stop()
            listener.close()


if __name__ == "__main__":
    main()
