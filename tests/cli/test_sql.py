import json


def test_the_route_stops_at_ten_thousand_rows_and_the_command_gives_them_all(server):
    answer = server.http.post("/api/v1/sql", json={"sql": "from range(10001)"}).json()
    assert (len(answer["rows"]), answer["truncated"]) == (10_000, True)
    printed = json.loads(server.cli("sql", "-", "--format", "json", input="from range(10001)").stdout)
    assert printed == {"columns": ["range"], "rows": [[number] for number in range(10_001)], "truncated": False}


def test_a_table_shows_text_as_text(server):
    shown = server.cli("sql", "-- a note\nselect '[red]' || chr(27) || chr(10) as t, 1.50 as usd, null as n")
    assert shown.stdout.splitlines() == [
        "t            usd  n",
        "-----------  ---  ----",
        "[red]\\x1b\\n  1.5  NULL",
        "(1 row)",
    ]


def test_a_refused_query_is_a_400_and_exit_status_1(server):
    response = server.http.post("/api/v1/sql", json={"sql": "drop view runs"})
    assert response.status_code == 400 and "read-only" in response.json()["detail"]
    late = server.cli("sql", "select if(range < 50000, range, error('too far')) from range(60000)", "--format", "csv")
    assert (late.returncode, late.stdout) == (1, "") and "too far" in late.stderr
