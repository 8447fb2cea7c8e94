"""The tolerances of file times."""

FILE_CLOCK_LAG_SECONDS = 0.01  # The kernel takes them from a coarser clock than `time.time`.
MAX_WRITE_SECONDS = 2.0  # from the truncation of a file to the write of its new content
