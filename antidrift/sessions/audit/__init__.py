"""`audit`: finds the logs of all projects, replays them through a cache, and ranks their alerts."""
