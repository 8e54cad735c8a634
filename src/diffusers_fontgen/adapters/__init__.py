"""Per-font adapters for SLD-Font: their file, their PEFT layers, loading them and tuning them."""
