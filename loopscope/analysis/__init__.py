"""Pure functions from runs to figures. docs/methods.md gives each method."""
