from diffusers_fontgen.metrics import module, pixels


class SSIM(module.GlyphMetric):
    """Structural similarity, with a Gaussian window."""

    def _compute(self, predictions: list, references: list) -> dict[str, float]:
        return {"ssim": pixels.mean_score(pixels.ssim, *self.pairs(predictions, references))}
