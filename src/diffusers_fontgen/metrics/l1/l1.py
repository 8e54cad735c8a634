from diffusers_fontgen.metrics import module, pixels


class L1(module.GlyphMetric):
    """The mean absolute error, with images from 0 to 1."""

    def _compute(self, predictions: list, references: list) -> dict[str, float]:
        return {"l1": pixels.mean_score(pixels.l1, *self.pairs(predictions, references))}
