"""Every built-in strategy. `catalogue` lists them."""
