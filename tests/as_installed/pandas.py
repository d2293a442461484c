"""On the path of each process that a test starts. Users need no pandas; the tests have it for lifelines' sake."""

raise ModuleNotFoundError("No module named 'pandas'", name="pandas")
