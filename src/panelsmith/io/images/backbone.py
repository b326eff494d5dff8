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
from panelsmith.model.encoders import CELLS, GRID, Embedding

DEFAULT = "facebook/dinov2-small"
TRUSTED = (DEFAULT, "microsoft/resnet-50")
"""The only names that a model file can have downloaded without the user's word."""

SIDE = 224
_FILES = ("config.json", "model.safetensors")
_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_IMAGENET = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], "f4")[..., None, None]
_SETTINGS = {
    "dinov2": "hidden_size num_hidden_layers num_attention_heads mlp_ratio hidden_act image_size "
    "patch_size layer_norm_eps qkv_bias use_swiglu_ffn",
    "resnet": "embedding_size hidden_sizes depths layer_type hidden_act downsample_in_first_stage "
    "downsample_in_bottleneck",
}


def installed() -> bool:
    return all(find_spec(name) for name in ("torch", "transformers"))


@dataclass(frozen=True, eq=False)
class Backbone:
    name: str
    kind: str
    settings: dict[str, Any]
    weights: Path
    encoder: Embedding

    @contextmanager
    def running(self, device: str | None = None) -> Iterator[Callable[[Image.Image], Floats]]:
        """A function from an image to (cells, channels), for use from several threads.

        Each image runs alone on one core, or on the GPU, so its features do not depend on others.
        """
        with progress.step(f"Loading {self.name}"):
            torch = import_module("torch")
            device = _device(torch, device)
            network = self._load().to(device)
        # Apple's Metal backend aborts the process if two threads call it at once.
        turn = threading.Lock() if device == "mps" else nullcontext()

        def on_device(x: Any) -> Any:
            states = network(x.to(device), output_hidden_states=True).hidden_states
            return self._feature_map(states, x.shape[2]).cpu()

        def embed(image: Image.Image) -> Floats:
            x = torch.from_numpy(self._input(image))[None]
            with torch.inference_mode():
                with turn:
                    grid = on_device(x)
                grid = torch.nn.functional.interpolate(grid, GRID, mode="bilinear", antialias=True)
            return np.asarray(grid.reshape(-1, CELLS).T.numpy())

        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            embed(Image.new("L", (SIDE, SIDE)))  # transformers installs hooks on the first call
            yield embed
        finally:
            torch.set_num_threads(threads)

    def _input(self, image: Image.Image) -> Floats:
        """The area of a 224-pixel square in the image's own shape: taller than wide is a sign."""
        unit = self.settings.get("patch_size", 32)
        scale = SIDE / np.sqrt(image.width * image.height) / unit
        width, height = (unit * max(round(side * scale), 1) for side in image.size)
        grey = np.asarray(image.resize((width, height), Image.Resampling.BICUBIC), np.float32)
        return np.asarray((grey / 255 - _IMAGENET[0]) / _IMAGENET[1])

    def _feature_map(self, states: Any, height: int) -> Any:
        """Middle layers hold texture and margins, which the last one has partly discarded."""
        if self.kind == "resnet":
            return states[-2]
        torch = import_module("torch")
        layers = [states[(len(states) - 1) * quarter // 4][0, 1:] for quarter in (2, 3, 4)]
        tokens = torch.cat([torch.nn.functional.layer_norm(x, x.shape[1:]) for x in layers], 1)
        return tokens.T.reshape(1, tokens.shape[1], height // self.settings["patch_size"], -1)

    def _load(self) -> Any:
        transformers = import_module("transformers")
        model = getattr(transformers, "ResNetModel" if self.kind == "resnet" else "Dinov2Model")
        try:
            with _hushed(transformers.logging):
                network, found = model.from_pretrained(
                    None,
                    config=model.config_class(**self.settings),
                    state_dict=import_module("safetensors.torch").load_file(self.weights),
                    dtype=import_module("torch").float32,
                    output_loading_info=True,
                )
        except Exception as error:  # of any type, from three libraries
            raise InputError(f"The backbone {self.name} cannot be loaded ({error}).") from error
        if missing := found["missing_keys"]:  # transformers would fill them with random numbers
            raise InputError(f"{self.weights} lacks the weights {listing(sorted(missing), 2)}.")
        return network.eval()


def _device(torch: Any, asked: str | None) -> str:
    """The one that was asked for, or else the fastest there is."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    available = [*(name for name in present if present[name]), "cpu"]
    if asked and asked not in available:
        raise InputError(
            f"torch finds no {asked} device here; --device takes {listing(available)}."
        )
    return asked or available[0]


def find(source: str | Path) -> Backbone:
    """The backbone that a user names: a folder, or ``owner/name`` on Hugging Face."""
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
    kind, settings, channels = _configuration(config)
    identity = json.dumps([kind, settings, source_of(weights).sha256], sort_keys=True)
    encoder = Embedding(name, hashlib.sha256(identity.encode()).hexdigest(), channels)
    with suppress(OSError), atomic.new_file(_note(encoder)) as note:
        note.write_text(str(source), "utf-8")
    return Backbone(name, kind, settings, weights, encoder)


def find_again(encoder: Embedding, given: str | Path | None) -> Backbone:
    """A model's backbone: the one ``given``, a trusted one, or one that this user has named before.

    The model file may be a stranger's, so it never chooses a path or any other download.
    """
    note = _note(encoder)
    remembered = note.read_text("utf-8") if note.is_file() else None
    source = given or (encoder.backbone if encoder.backbone in TRUSTED else remembered)
    if not source:
        raise InputError(
            f"The model needs the backbone {encoder.backbone[:100]!r}. If you trust it, give its "
            "folder or its name with --backbone."
        )
    backbone = find(source)
    if (backbone.encoder.sha256, backbone.encoder.channels) != (encoder.sha256, encoder.channels):
        raise InputError(
            f"{source} is not the backbone that the model was trained on, "
            f"{encoder.backbone[:100]!r}: their checksums differ. Give that one with --backbone."
        )
    return backbone


def _note(encoder: Embedding) -> Path:
    return cache_folder() / "backbones" / f"{encoder.sha256}.txt"


def _downloaded(name: str, file: str) -> Path:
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
    """The architecture, its settings, and how many channels a cell gets."""
    try:
        given = json.loads(path.read_bytes())
        if (kind := given["model_type"]) in _SETTINGS:
            settings = {key: given[key] for key in _SETTINGS[kind].split() if key in given}
            if kind == "resnet":
                return kind, settings, int(settings["hidden_sizes"][-2])
            return kind, {"patch_size": 14} | settings, 3 * int(settings["hidden_size"])
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(f"{path} is not a backbone's configuration ({error!r}).") from None
    raise InputError(f"{path} is of a {kind!r} model; --backbone takes {listing(_SETTINGS)}.")


@contextmanager
def _hushed(logging: Any) -> Iterator[None]:
    """transformers reports a classifier's unused head at length, and draws its own bar."""
    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()
