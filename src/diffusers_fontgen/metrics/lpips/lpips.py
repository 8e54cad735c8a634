from diffusers_fontgen.metrics import module, perceptual


class LPIPS(module.GlyphMetric):
    """LPIPS version 0.1 on VGG-16."""

    def _compute(
        self, predictions: list, references: list, device: str = "cpu", weights: str = perceptual.VGG16
    ) -> dict[str, float]:
        return {"lpips": perceptual.VGGScores(device, weights)(*self.pairs(predictions, references))["lpips"]}
