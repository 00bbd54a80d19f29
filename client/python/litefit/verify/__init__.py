"""`litefit verify`: models before LiteRT's real runtimes. It needs the extra `verify`."""
