"""The evidence of a session, and its comparison with claims. Only the `unverified_claim` detector changes it."""
