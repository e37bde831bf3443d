"""Compiled code. Importing one of these modules compiles it, or loads it from the cache."""
