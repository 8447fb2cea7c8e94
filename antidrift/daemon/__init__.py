"""The process that watches one work tree: it wires the sources to the monitor, and the monitor to the outputs."""
