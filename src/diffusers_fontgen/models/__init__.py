"""The networks that diffusers and transformers do not have."""
