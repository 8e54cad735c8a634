"""Tune a LoRA on the sample references, then draw with it and no references at all."""

from pathlib import Path

from diffusers.utils import make_image_grid

from diffusers_fontgen import SLDFontPipeline, bundled, tune_adapter

adapter = tune_adapter(Path(__file__).parent / "references", "my-hand", strategy="lora")

pipe = SLDFontPipeline.from_pretrained(bundled("sld-font"))
pipe.load_lora_weights(adapter)
make_image_grid(pipe("你好世界").images, rows=1, cols=4).save("hello.png")
