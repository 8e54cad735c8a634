"""From glyph images to font files. No torch."""
