"""What the training scripts share: their arguments, their loop and their optimiser."""
