"""Notifies the user of warnings and escalations."""

from antidrift.outputs.notify.channels import Channels
from antidrift.outputs.notify.notification import Notification
from antidrift.outputs.notify.rate_limiter import RateLimiter

__all__ = ["Channels", "Notification", "RateLimiter"]
