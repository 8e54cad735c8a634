"""Characters, the cell that the models see, and the fonts and images that glyphs are read from. No torch."""
