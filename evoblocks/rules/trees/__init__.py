"""Programs made of trees of a user's own primitive set."""
