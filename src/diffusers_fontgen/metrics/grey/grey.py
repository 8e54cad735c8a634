from diffusers_fontgen.metrics import module, pixels


class Grey(module.GlyphMetric):
    """The cosine of the grey-level histograms, which falls with background noise."""

    def _compute(self, predictions: list, references: list) -> dict[str, float]:
        return {"grey": pixels.mean_score(pixels.grey, *self.pairs(predictions, references))}
