"""Training data: the open fonts, their splits, and batches of them in random styles."""
