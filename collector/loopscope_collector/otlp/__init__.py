"""The OpenTelemetry protocol: its encodings, and its routes over HTTP and gRPC."""
