"""Where one resolved pod fits, why it doesn't, and the least change that would mend that."""
