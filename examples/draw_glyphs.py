"""Draw a line of text in the style of the sample references, and save it as line.png."""

from pathlib import Path

import torch
from diffusers.utils import make_image_grid

from diffusers_fontgen import SLDFontPipeline, bundled

pipe = SLDFontPipeline.from_pretrained(bundled("sld-font"))
references = Path(__file__).parent / "references"
images = pipe("天朗气清惠风和畅", reference_images=references, generator=torch.Generator().manual_seed(0)).images
make_image_grid(images, rows=1, cols=len(images)).save("line.png")
