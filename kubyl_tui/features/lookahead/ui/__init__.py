"""The upgrade graph, and the review that comes before a change of Subscription."""
