"""MLflow as an observer plugin.

MLflow runs in a process of its own, the `writer`. So it never holds the search's interpreter lock,
and its import, its logging set-up and the switch that turns its telemetry off stay out of the
user's process.
"""
