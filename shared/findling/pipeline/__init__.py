"""Routes through the stages, and what runs them."""
