"""Several clusters at once: which versions they run, and what waits for a person."""
