"""Which address gets the spans, and which headers."""

import pytest

import loopscope_sdk as ls
from loopscope_sdk.delivery.destination import find_destination
from tests.sdk.collector import Collector


def one_run():
    with ls.run("fix"):
        pass
    return ls.flush(60)


@pytest.mark.parametrize(
    ("url", "env", "expected"),
    [
        (None, {}, "http://127.0.0.1:4318/v1/traces"),
        (None, {"OTEL_EXPORTER_OTLP_ENDPOINT": "https://a.test/otlp/"}, "https://a.test/otlp/v1/traces"),
        (None, {"OTEL_EXPORTER_OTLP_ENDPOINT": "a.test", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": "http://b.test/in/"}, "http://b.test/in/"),
        (None, {"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": "http://b.test", "LOOPSCOPE_URL": " c.test:9/ "}, "http://c.test:9/v1/traces"),
        ("https://d.test/v1/traces", {"LOOPSCOPE_URL": "http://c.test"}, "https://d.test/v1/traces"),
    ],
)  # fmt: skip
def test_the_address_is_the_first_that_is_given(monkeypatch, url, env, expected):
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    assert find_destination(url, None, ()).traces_url == expected


def test_with_our_own_url_the_otlp_variables_are_ignored(monkeypatch, collector):
    vendor = Collector().open()
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", vendor.url)
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "x-api-key=vendors-key")
    monkeypatch.setenv("LOOPSCOPE_URL", collector.url)
    monkeypatch.setenv("LOOPSCOPE_TOKEN", "all")
    monkeypatch.setenv("LOOPSCOPE_INGEST_TOKEN", "ingest\n")
    ls.init()
    assert one_run()
    vendor.close()
    [(path, headers, _)] = collector.requests
    assert (path, headers["Authorization"], headers["x-api-key"]) == ("/v1/traces", "Bearer ingest", None)
    assert vendor.requests == []


def test_without_it_they_are_used(monkeypatch, collector):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", f"{collector.url}/in")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "Authorization=Basic%20abc,x-team=pay")
    monkeypatch.setenv("LOOPSCOPE_TOKEN", "ours")
    ls.init()
    assert one_run()
    [(path, headers, _)] = collector.requests
    assert (path, headers["Authorization"], headers["x-team"]) == ("/in", "Basic abc", "pay")


def test_our_token_is_not_given_to_another_machines_otlp_endpoint(monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "https://vendor.test")
    monkeypatch.setenv("LOOPSCOPE_TOKEN", "ours")
    assert "Authorization" not in find_destination(None, None, ("LOOPSCOPE_TOKEN",)).headers


def test_a_redirect_is_not_followed_with_the_token(collector):
    elsewhere = Collector().open()
    collector.answer = lambda body: (307, {"Location": f"{elsewhere.url}/v1/traces"}, b"")
    with pytest.raises(ls.LoopscopeError, match="307"):
        ls.Client(collector.url, "ours").sql("select 1")
    elsewhere.close()
    assert elsewhere.requests == []


def test_a_proxy_is_not_used_for_this_machine(monkeypatch, collector):
    proxy = Collector().open()
    monkeypatch.setenv("http_proxy", proxy.url)
    monkeypatch.delenv("no_proxy", raising=False)
    monkeypatch.delenv("NO_PROXY", raising=False)
    ls.init(collector.url)
    assert one_run()
    proxy.close()
    assert (len(collector.spans), proxy.requests) == (1, [])


@pytest.mark.parametrize("url", ["ftp://a.test", "http://", "http://a.test:port", "http://ann:hunter2@a.test"])
def test_an_address_that_cannot_work_is_named_and_breaks_nothing(warned, url):
    ls.init(url)
    assert not one_run()
    [warning] = warned()
    assert "address" in warning
    assert "hunter2" not in warning


def test_the_standard_switch_turns_sending_off_and_leaves_budgets_on(monkeypatch, collector, warned):
    monkeypatch.setenv("OTEL_SDK_DISABLED", "true")
    ls.init(collector.url)
    with ls.run("fix", budget=ls.Budget(iterations=2)) as run:
        assert len(list(run)) == 2
    assert (ls.flush(), collector.requests) == (False, [])
    assert "OTEL_SDK_DISABLED" in warned()[0]


def test_with_no_init_nothing_is_sent(monkeypatch, collector, tmp_path):
    monkeypatch.setenv("LOOPSCOPE_URL", collector.url)
    assert one_run()
    assert (collector.requests, list(tmp_path.iterdir())) == ([], [])
