"""The hops that OLM will take, by the rules of v0 or v1, and why they end where they do."""
