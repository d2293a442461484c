"""`python -m loopscope_cli`."""

from loopscope_cli.main import main

main()
