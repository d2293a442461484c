"""OTLP in, the JSON API, and the background workers."""
