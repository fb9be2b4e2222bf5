"""An installed operator: channel, approval, instances, events, logs and holds."""
