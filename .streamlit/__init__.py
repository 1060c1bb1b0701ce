"""Installed as `tsadv_config`, so that the launcher finds config.toml from any folder."""
