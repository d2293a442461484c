"""A recipe is tested by being part of an example whose recording is held against the bill."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGE = (ROOT / "docs" / "recipes.md").read_text(encoding="utf-8")
RECIPES = re.findall(r"```(?:python|js)\n(?:#|//) (examples/\S+)\n(.*?)```", PAGE, re.S)


def test_every_block_that_cannot_run_alone_names_its_example():
    assert len(RECIPES) == PAGE.count("<!-- fragment -->") + PAGE.count("```js") > 0


@pytest.mark.parametrize(("example", "recipe"), RECIPES, ids=[example for example, _ in RECIPES])
def test_a_recipes_lines_are_in_its_example_in_that_order(example, recipe):
    unread = iter(line.strip() for line in (ROOT / example).read_text(encoding="utf-8").splitlines())
    assert [
        line for line in map(str.strip, recipe.splitlines()) if line not in ("", "...") and line not in unread
    ] == []
