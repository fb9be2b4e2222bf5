"""The hops of a Subscription."""
