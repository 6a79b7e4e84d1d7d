"""`tfc.compile`, which runs the command in a process of its own."""
