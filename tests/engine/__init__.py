"""The pivot engine, through the public API, against oracles and at its limits."""
