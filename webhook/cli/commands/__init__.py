"""One module a command: its options, and the calls that it makes."""
