"""`inventory`: what can be asked for here."""
