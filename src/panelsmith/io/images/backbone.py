"""A pretrained vision backbone: finding its files, and running it on one image.

Only two files are ever read, and neither can run code: the weights are safetensors, and of the
configuration only the settings named here reach transformers. The extra's libraries are imported
on use, since they are slow to load and may be absent.
"""

import hashlib
import json
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from panelsmith import atomic, progress
from panelsmith.arrays import Floats
from panelsmith.errors import InputError, listing
from panelsmith.io.archives.addresses import cache_folder, offline
from panelsmith.io.parsing.files import source_of
from panelsmith.model.encoders import GRID, BackboneEncoder

DEFAULT = "facebook/dinov2-small"
TRUSTED = (DEFAULT, "facebook/dinov2-base", "microsoft/resnet-50")
"""The only names that a model file can have downloaded without the user's word."""

SIDE = 224
"""A whole image is seen at the area of a square of so many pixels."""

_USUAL_DEPTH = 12
_FILES = ("config.json", "model.safetensors")
_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32)[:, None, None]
_IMAGENET_SD = np.array([0.229, 0.224, 0.225], np.float32)[:, None, None]
_SETTINGS = {
    "dinov2": "hidden_size num_hidden_layers num_attention_heads mlp_ratio hidden_act image_size "
    "patch_size layer_norm_eps qkv_bias use_swiglu_ffn",
    "resnet": "embedding_size hidden_sizes depths layer_type hidden_act downsample_in_first_stage "
    "downsample_in_bottleneck",
}


Embed = Callable[[Image.Image, int], Floats]
"""From an image, at the area of a square of so many pixels, to (rows, columns, channels)."""


def installed() -> bool:
    """Tell whether the extra ``vision`` is there."""
    return all(find_spec(name) for name in ("torch", "transformers"))


@dataclass(frozen=True, eq=False)
class Backbone:
    """A DINOv2 or a ResNet on disk. Its checksum covers the ``settings`` and the ``weights``.

    A DINOv2's layers are counted in twelfths of its depth. A ResNet always gives its last stage but
    one.
    """

    name: str
    kind: str
    settings: dict[str, Any]
    weights: Path
    sha256: str
    width: int

    def channels(self, layers: tuple[int, ...]) -> int:
        """Count the features that a patch gets from these layers."""
        return self.width if self.kind == "resnet" else self.width * len(layers)

    @contextmanager
    def running(self, layers: tuple[int, ...], device: str | None = None) -> Iterator[Embed]:
        """Load the backbone, and give a function that embeds an image, for several threads.

        Each image runs alone on one core, or on the GPU, so its features do not depend on others.
        """
        depth = self.settings.get("num_hidden_layers", _USUAL_DEPTH)
        taken = [depth * layer // _USUAL_DEPTH for layer in layers]
        with progress.step(f"Loading {self.name}"):
            torch = import_module("torch")
            device = _device(torch, device)
            network = self._load(max(*taken, 1)).to(device)
        # Apple's Metal backend aborts the process if two threads call it at once.
        turn = threading.Lock() if device == "mps" else nullcontext()

        def embed(image: Image.Image, side: int) -> Floats:
            x = torch.from_numpy(self._input(image, side))[None]
            with torch.inference_mode(), turn:
                states = network(x.to(device), output_hidden_states=True).hidden_states
                return np.asarray(self._patches(states, taken, x.shape[2]).cpu().numpy())

        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            embed(Image.new("L", (SIDE, SIDE)), SIDE)  # transformers adds hooks on the first call
            yield embed
        finally:
            torch.set_num_threads(threads)

    def _input(self, image: Image.Image, side: int) -> Floats:
        """Scale an image to a square's area but keep its shape: taller than wide is a sign."""
        unit = self.settings.get("patch_size", 32)
        scale = side / np.sqrt(image.width * image.height) / unit
        width, height = (unit * max(round(length * scale), 1) for length in image.size)
        grey = np.asarray(image.resize((width, height), Image.Resampling.BICUBIC), np.float32)
        return np.asarray((grey / 255 - _IMAGENET_MEAN) / _IMAGENET_SD)

    def _patches(self, states: Any, taken: list[int], height: int) -> Any:
        """Join the hidden states of the layers ``taken``, as (rows, columns, channels)."""
        if self.kind == "resnet":
            return states[-2][0].permute(1, 2, 0)
        torch = import_module("torch")
        layers = [states[layer][0, 1:] for layer in taken]
        tokens = torch.cat([torch.nn.functional.layer_norm(x, x.shape[1:]) for x in layers], 1)
        return tokens.reshape(height // self.settings["patch_size"], -1, tokens.shape[1])

    def _load(self, depth: int) -> Any:
        """Build the network with its weights; a DINOv2 only to the ``depth`` that is used."""
        transformers = import_module("transformers")
        model = getattr(transformers, "ResNetModel" if self.kind == "resnet" else "Dinov2Model")
        cut = {} if self.kind == "resnet" else {"num_hidden_layers": depth}
        try:
            with _hushed(transformers.logging):
                network, found = model.from_pretrained(
                    None,
                    config=model.config_class(**self.settings | cut),
                    state_dict=import_module("safetensors.torch").load_file(self.weights),
                    dtype=import_module("torch").float32,
                    output_loading_info=True,
                )
        except Exception as error:  # of any type, from three libraries
            raise InputError(f"The backbone {self.name} cannot be loaded ({error}).") from error
        if missing := found["missing_keys"]:  # transformers would fill them with random numbers
            raise InputError(f"{self.weights} lacks the weights {listing(sorted(missing), 2)}.")
        return network.eval()


def on_grid(patches: Floats) -> Floats:
    """Resample patches to the square grid of an ``Embedding``."""
    torch = import_module("torch")
    x = torch.from_numpy(patches).permute(2, 0, 1)[None]
    grid = torch.nn.functional.interpolate(x, GRID, mode="bilinear", antialias=True)
    return np.asarray(grid[0].permute(1, 2, 0).numpy())


def _device(torch: Any, asked: str | None) -> str:
    """Choose the device that was asked for, or else the fastest there is."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    available = [*(name for name in present if present[name]), "cpu"]
    if asked and asked not in available:
        raise InputError(
            f"torch finds no {asked} device here; --device takes {listing(available)}."
        )
    return asked or available[0]


def find(source: str | Path) -> Backbone:
    """Find the backbone that a user names: a folder, or ``owner/name`` on Hugging Face."""
    if not installed():
        raise InputError(
            "A pretrained backbone needs torch and transformers: pip install '.[vision]'. "
            "Training with --model cnn needs neither."
        )
    folder = Path(source).expanduser()
    if str(source) not in TRUSTED and folder.is_dir():
        source, name = folder.resolve(), folder.resolve().name
        config, weights = (folder / file for file in _FILES)
        if not (config.is_file() and weights.is_file()):
            raise InputError(f"{folder} must hold {' and '.join(_FILES)}; pickles are not read.")
    elif _NAME.fullmatch(name := str(source)):
        config, weights = (_downloaded(name, file) for file in _FILES)
    else:
        raise InputError(f"--backbone {name!r} is neither a folder nor a name like {DEFAULT}.")
    kind, settings, width = _configuration(config)
    identity = json.dumps([kind, settings, source_of(weights).sha256], sort_keys=True)
    sha256 = hashlib.sha256(identity.encode()).hexdigest()
    with suppress(OSError), atomic.new_file(_note_path(sha256)) as note:
        note.write_text(str(source), "utf-8")
    return Backbone(name, kind, settings, weights, sha256, width)


def find_again(encoder: BackboneEncoder, given: str | Path | None) -> Backbone:
    """Find a model's backbone: the one ``given``, a trusted one, or one that was named before.

    The model file may be a stranger's, so it never chooses a path or any other download.
    """
    note = _note_path(encoder.sha256)
    remembered = note.read_text("utf-8") if note.is_file() else None
    source = given or (encoder.backbone if encoder.backbone in TRUSTED else remembered)
    if not source:
        raise InputError(
            f"The model needs the backbone {encoder.backbone[:100]!r}. If you trust it, give its "
            "folder or its name with --backbone."
        )
    backbone = find(source)
    if backbone.sha256 != encoder.sha256:
        raise InputError(
            f"{source} is not the backbone that the model was trained on, "
            f"{encoder.backbone[:100]!r}: their checksums differ. Give that one with --backbone."
        )
    return backbone


def _note_path(sha256: str) -> Path:
    """Name the file that remembers where this user found a backbone."""
    return cache_folder() / "backbones" / f"{sha256}.txt"


def _downloaded(name: str, file: str) -> Path:
    """Fetch one of a backbone's files from Hugging Face, unless it is in the hub's cache."""
    download = import_module("huggingface_hub").hf_hub_download
    with suppress(OSError, ValueError):
        return Path(download(name, file, local_files_only=True))
    cause = "PANELSMITH_OFFLINE forbids it"
    if not offline():
        try:
            with progress.step(f"Downloading {name}"):
                return Path(download(name, file))
        except Exception as error:  # the hub passes on those of its HTTP client
            cause = str(error).partition("\n")[0][:200]
    raise InputError(
        f"{file} of the backbone {name} could not be downloaded from Hugging Face ({cause}). Check "
        f"the name and the network, or give --backbone a folder with its {' and '.join(_FILES)}."
    )


def _configuration(path: Path) -> tuple[str, dict[str, Any], int]:
    """Read the architecture, its settings, and the channels that one layer gives a patch."""
    try:
        given = json.loads(path.read_bytes())
        if (kind := given["model_type"]) in _SETTINGS:
            settings = {key: given[key] for key in _SETTINGS[kind].split() if key in given}
            if kind == "resnet":
                return kind, settings, int(settings["hidden_sizes"][-2])
            return kind, {"patch_size": 14} | settings, int(settings["hidden_size"])
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(f"{path} is not a backbone's configuration ({error!r}).") from None
    raise InputError(f"{path} is of a {kind!r} model; --backbone takes {listing(_SETTINGS)}.")


@contextmanager
def _hushed(logging: Any) -> Iterator[None]:
    """Silence transformers, which reports unused weights at length and draws its own bar."""
    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()
