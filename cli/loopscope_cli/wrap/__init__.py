"""`loopscope wrap`: any command, run as an observed loop. It imports nothing from the server extra."""
