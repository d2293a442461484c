// The examples' one tool, as in workspace.py. Its answers are canned: nothing is run.
const answers = {
  "pytest -q": "1 failed, 11 passed: test_total expects 30 and got 29",
  "cat cart.py": "def total(prices): return sum(prices) - 1",
  "sed -i 's/ - 1//' cart.py && pytest -q": "12 passed",
};

export const shell = async ({ command }) => answers[command] ?? "ERROR: No matching distribution found for cartlib";
