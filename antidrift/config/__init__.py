"""`.agents/config.toml`. Other tools share the file, so antidrift reads only its own tables and never rewrites it."""

from antidrift.config.model import TIERS, Config, Tier
from antidrift.config.reading import load_config, parse_config, read_config_bytes, read_user_defaults

__all__ = ["TIERS", "Config", "Tier", "load_config", "parse_config", "read_config_bytes", "read_user_defaults"]
