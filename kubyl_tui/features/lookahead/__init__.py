"""Reviews every hop to a version, before OLM has made a plan for any."""
