"""A twin of the platform that wrote a log: its system, its users and its traffic, and forecasts made on them."""
