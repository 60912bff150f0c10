"""What a classical planner has: ground actions, relaxed plans, and a search with them."""
