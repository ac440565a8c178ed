"""What the read-only commands find out. `pending` and `offers` share one survey."""
