import pytest

from loopscope.errors import InvalidInputError
from loopscope_cli.wrap.junit import read_junit

REPORT = """<?xml version="1.0" encoding="{encoding}"?>
<testsuites{namespace}><testsuite name="outer" tests="99"><testsuite name="inner">
  <testcase classname="cart" name="addé"/>
  <testcase classname="cart" name="total"><failure message="3 != 4"/></testcase>
  <testcase classname="cart" name="total"/>
  <testcase classname="cart" name="setup"><error/></testcase>
  <testcase classname="cart" name="later"><skipped/></testcase>
  <testcase classname="cart" name="off" status="notrun"/>
  <testcase name="retried"><flakyFailure/></testcase>
</testsuite></testsuite></testsuites>
"""


@pytest.mark.parametrize(
    ("encoding", "codec", "namespace"),
    [
        ("UTF-8", "utf-8", ""),
        ("UTF-8", "utf-8-sig", ' xmlns="urn:junit"'),
        ("UTF-16", "utf-16", ""),
        ("ISO-8859-1", "latin-1", ""),
    ],
)
def test_each_test_that_ran_has_a_result(tmp_path, encoding, codec, namespace):
    path = tmp_path / "report.xml"
    path.write_bytes(REPORT.format(encoding=encoding, namespace=namespace).encode(codec))
    assert read_junit([path]) == {
        "cart::addé": True,
        "cart::total": False,
        "cart::total (2)": True,
        "cart::setup": False,
        "retried": True,
    }


@pytest.mark.parametrize(
    ("content", "cause"), [("", "no element found"), ("<testsuite><testcase", "line 1"), ("<coverage/>", "<coverage>")]
)
def test_another_kind_of_file_is_refused_with_the_cause(tmp_path, content, cause):
    (tmp_path / "report.xml").write_text(content)
    with pytest.raises(InvalidInputError, match=rf"report\.xml.*{cause}"):
        read_junit([tmp_path / "report.xml"])
