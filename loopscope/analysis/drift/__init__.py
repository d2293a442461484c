"""Whether a loop has changed: sequential tests on its runs, in the order in which they started."""
