"""`tune`: derives a config change from the alerts that the user marked as false alarms."""
