from diffusers_fontgen.metrics import module, perceptual


class FID(module.GlyphMetric):
    """The Fréchet Inception distance. It needs torch-fidelity, and is never computed on other weights."""

    def _compute(self, predictions: list, references: list, device: str = "cpu") -> dict[str, float]:
        return perceptual.FID(device)(*self.pairs(predictions, references))
