from diffusers_fontgen.metrics import module, pixels


class InkRatio(module.GlyphMetric):
    """The generated ink over the true ink."""

    def _compute(self, predictions: list, references: list) -> dict[str, float]:
        return {"ink_ratio": pixels.mean_score(pixels.ink_ratio, *self.pairs(predictions, references))}
