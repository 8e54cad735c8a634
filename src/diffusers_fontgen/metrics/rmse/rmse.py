from diffusers_fontgen.metrics import module, pixels


class RMSE(module.GlyphMetric):
    """Each glyph's root mean square error, with images from 0 to 1."""

    def _compute(self, predictions: list, references: list) -> dict[str, float]:
        return {"rmse": pixels.mean_score(pixels.rmse, *self.pairs(predictions, references))}
