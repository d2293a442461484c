"""The server's own health, for Prometheus."""

from prometheus_client import CollectorRegistry, Counter, Gauge, ProcessCollector


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.spans = self._counter("spans_received", "Spans and log records acknowledged, repeats included")
        self.rejected = self._counter("spans_rejected", "Records left out of requests that succeeded in part")
        self.refusals = self._counter("requests_refused", "Requests refused whole", "reason")

    def gauge(self, name: str, meaning: str) -> Gauge:
        return Gauge(name, meaning, namespace="loopscope", registry=self.registry)

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(name, meaning, labels, namespace="loopscope", registry=self.registry)
