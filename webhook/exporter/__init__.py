"""The report, repeated, as Prometheus metrics."""
