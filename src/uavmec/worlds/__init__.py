"""Many episodes at once, for training and evaluation."""
