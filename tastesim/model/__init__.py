"""Training: learning the item-to-item model and the rating predictor, and storing them."""
