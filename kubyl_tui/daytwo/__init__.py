"""Looking after an installed operator: its Subscription, instances, events, logs and hold."""
