from datetime import timedelta

import pytest

from loopscope.config.file import load_config
from loopscope.errors import InvalidInputError


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[costs]\nhuman_usd_per_hr = 90", "costs.human_usd_per_hr is not a setting. Did you mean human_usd_per_hour?"),
        ("[loops.a]\nverdict_witin = '7d'", "Did you mean verdict_within?"),
        ("[loop.a]\nverdict_within = '7d'", "Did you mean loops?"),
        ("human_usd_per_hour = 90", "It belongs under [costs]."),
        ("[stopping]\nidentical_failure = 2", "Did you mean identical_failures?"),
        ("[[prices]]\nmodel = 'a'\ninput = 1\nouput = 2", "prices[1].ouput is not a setting. Did you mean output?"),
        ("[loops.a]\nverdict_within = 7", "loops.a.verdict_within: '7' is not a length of time"),
        ("[loops.a]\ndefault_verdict = 'accepted'", "needs verdict_within"),
        ("[costs]\nhuman_usd_per_hour = -1", "costs.human_usd_per_hour: should be greater than or equal to 0"),
        ("[loops.gpt-4.1]\nsubscription = true", 'write [loops."gpt-4.1"]'),
        ("[costs", "is not valid TOML"),
    ],
)
def test_a_mistake_is_named_with_its_key_and_what_to_do(tmp_path, text, said):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(InvalidInputError) as refusal:
        load_config(tmp_path / "a.toml")
    assert said in str(refusal.value)


def test_a_file_saved_on_windows_reads_the_same_and_a_loop_inherits_the_general_rates(tmp_path):
    text = '[costs]\r\nhuman_usd_per_hour = 90\r\n[loops."équipe/a"]\r\nverdict_within = "1d 12h"\r\n'
    (tmp_path / "a.toml").write_bytes(text.encode("utf-8-sig"))
    loop = load_config(tmp_path / "a.toml").loop("équipe/a")
    assert (loop.human_usd_per_hour, loop.verdict_within, loop.abandon_after) == (
        90,
        timedelta(hours=36),
        timedelta(hours=1),
    )
