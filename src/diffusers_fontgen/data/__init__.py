"""The fonts and characters that the bundled models were trained on, and those held out from them."""
