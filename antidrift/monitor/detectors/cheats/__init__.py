"""The three detectors of cheated checks, which share one analysis of each work unit."""
