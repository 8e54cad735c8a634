"""Give a font the characters that it lacks for a line of text. Takes a font file, or makes one to start from."""

import sys
from pathlib import Path

from diffusers_fontgen import build_font, complete_font

font = sys.argv[1] if sys.argv[1:] else build_font(Path(__file__).parent / "references", "Partial.otf", chars="永").path
result = complete_font(font, "Full.otf", chars="永和九年，岁在癸丑，暮春之初。")
print(f"Added {result.drawn + result.reused}; see {result.specimen}")
