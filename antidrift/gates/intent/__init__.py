"""Matchers that score how closely a change is related to a request."""
