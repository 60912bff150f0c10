"""What every search shares: the task and its judge, the generational loop, and the portfolio."""
