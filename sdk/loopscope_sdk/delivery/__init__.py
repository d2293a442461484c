"""From ended spans to a collector. `init` imports the heavy parts, so that importing the SDK stays quick."""
