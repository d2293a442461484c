import pytest

from loopscope.config.file import load_config
from loopscope.errors import InvalidInputError

HOOK = '[[webhooks]]\nurl = "http://127.0.0.1:1/private-path"\n'


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (HOOK + 'secrett = "x"', "webhooks[1].secrett is not a setting. Did you mean secret?"),
        (
            HOOK + 'rules = ["drift.costs"]',
            "webhooks[1].rules[1]: 'drift.costs' names no rule: did you mean drift.cost",
        ),
        (HOOK + 'rules = "drift"', "did you mean drift.*"),
        ('[[alerts.spend]]\nusd = 5\nper = "week"', "alerts.spend[1].per: should be 'day' or 'month'"),
        ('[[alerts.spend]]\nusd = 5\nper = "day"\nat = [80]', "such as 0.8 for 80%"),
        ('[[alerts.silense]]\nloop = "a"', "Did you mean silence?"),
        ('[[alerts.silence]]\nloop = "a"\nafter = "0s"', "alerts.silence[1].after: must be longer than zero"),
        ('[[alerts.sql]]\nname = "a"\nquery = "select 1"\n' * 2, "are named 'a'"),
    ],
)
def test_a_mistake_is_named_with_what_to_write(tmp_path, text, said):
    (tmp_path / "loopscope.toml").write_text(text)
    with pytest.raises(InvalidInputError) as refusal:
        load_config(tmp_path / "loopscope.toml")
    assert said in str(refusal.value)
    assert "private-path" not in str(refusal.value)
