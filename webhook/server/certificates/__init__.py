"""Making, renewing and serving certificates."""
