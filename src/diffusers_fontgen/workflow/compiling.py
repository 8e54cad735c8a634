"""A pipeline's networks as OpenVINO programs, which fuse what torch runs as separate passes over memory."""

import copy
import logging
import sys
import threading
import warnings
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode

from ..errors import first_line
from ..glyphs.cell import CELL
from .hardware import Hardware, cores

# Importing OpenVINO reports to its makers, unless it cannot import this.
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
import openvino  # noqa: E402

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Plan:
    """How to compile a network: for how many glyphs a run, and whether with our own group norm."""

    rows: int
    own_norms: bool


# One glyph's large maps stay in the cache. With small maps the weights fill it, and four glyphs share their reading.
_LARGE_MAPS, _SMALL_MAPS = _Plan(1, own_norms=True), _Plan(4, own_norms=False)
_NETWORKS = {
    "SLDFontPipeline": {"encode_glyphs": _LARGE_MAPS, "predict": _SMALL_MAPS, "decode_glyphs": _LARGE_MAPS},
    "AttrGuidedFontPipeline": {"encode_content": _LARGE_MAPS, "predict": _LARGE_MAPS},
}
_PRECISIONS = {torch.float32: "f32", torch.bfloat16: "bf16"}


def compiled(pipeline: Any, style: Tensor, hardware: Hardware) -> Any:
    """A copy of a frozen float32 pipeline, for styles of this one's shape. Any number of threads may call it."""
    fast = copy.copy(pipeline)
    for name, plan in _NETWORKS[type(pipeline).__name__].items():
        setattr(fast, name, _Program(getattr(pipeline, name), plan, hardware))
    # Each network compiles on its first call, which shows it the shapes.
    fast(source_images=torch.ones(CELL, CELL), style=style, num_inference_steps=1, generator=torch.Generator())
    return fast


class _Program:
    """A function of batches, compiled for a fixed number of rows, and run on a batch of any size."""

    def __init__(self, function: Callable[..., Tensor], plan: _Plan, hardware: Hardware) -> None:
        self._function, self._plan, self._hardware, self._thread = function, plan, hardware, threading.local()
        self._model: Any = None
        self._has_tried = False

    def __call__(self, *inputs: Tensor) -> Tensor:
        if not self._has_tried:
            self._has_tried = True
            try:
                self._model = self._compile(self._run_of(inputs, 0))
            except Exception as error:
                logger.warning(f"Drawing more slowly, as a network did not compile: {first_line(error)}")
        if self._model is None:
            return self._function(*inputs)
        starts = range(0, len(inputs[0]), self._plan.rows)
        return torch.cat([self._infer(self._run_of(inputs, start)) for start in starts])[: len(inputs[0])]

    def _run_of(self, inputs: tuple[Tensor, ...], start: int) -> tuple[Tensor, ...]:
        """The last run is filled up with its last row. A timestep has no rows, and serves them all."""
        rows = torch.arange(start, start + self._plan.rows).clamp(max=len(inputs[0]) - 1)
        return tuple(part[rows].contiguous() if part.ndim else part for part in inputs)

    def _compile(self, example: tuple[Tensor, ...]) -> Any:
        with warnings.catch_warnings(), _OwnNorms() if self._plan.own_norms else nullcontext():
            # The tracer warns that it fixes the shapes, as is meant.
            warnings.simplefilter("ignore")
            graph = torch.jit.trace(lambda *inputs: self._function(*inputs), example, check_trace=False)
        model = openvino.convert_model(graph, example_input=example, input=[list(part.shape) for part in example])
        settings = {
            "INFERENCE_PRECISION_HINT": _PRECISIONS[self._hardware.dtype],
            "NUM_STREAMS": self._hardware.workers,
            "INFERENCE_NUM_THREADS": cores(),
            "ENABLE_CPU_PINNING": False,
        }
        return openvino.Core().compile_model(model, "CPU", settings)

    def _infer(self, run: tuple[Tensor, ...]) -> Tensor:
        if not hasattr(self._thread, "request"):
            self._thread.request = self._model.create_infer_request()
        request = self._thread.request
        # This takes whichever stream is free. `infer` would tie the thread to one, perhaps to another thread's.
        request.start_async([part.numpy() for part in run])
        request.wait()
        return torch.tensor(request.get_output_tensor().data)


class _OwnNorms(TorchFunctionMode):
    """OpenVINO's group norm moves a map to another layout and back, and in float32 it crashes before a product."""

    def __torch_function__(self, func: Callable, types: Any, args: tuple = (), kwargs: dict | None = None) -> Any:
        return (_group_norm if func is F.group_norm else func)(*args, **kwargs or {})


def _group_norm(maps: Tensor, groups: int, weight: Tensor | None, bias: Tensor | None, eps: float) -> Tensor:
    if maps.ndim == 3:
        return _group_norm(maps[..., None], groups, weight, bias, eps)[..., 0]
    size = int(maps.shape[1]) // groups
    averaging = torch.eye(groups).repeat_interleave(size, 0).repeat_interleave(size, 1)[..., None, None] / size
    centred = maps - F.conv2d(maps.mean((2, 3), keepdim=True), averaging)
    scale = (F.conv2d((centred * centred).mean((2, 3), keepdim=True), averaging) + eps).rsqrt()
    if weight is None or bias is None:
        return centred * scale
    return centred * (scale * weight.view(1, -1, 1, 1)) + bias.view(1, -1, 1, 1)
