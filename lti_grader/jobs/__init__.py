"""The queue and its tasks: claim, call a service, finish."""
