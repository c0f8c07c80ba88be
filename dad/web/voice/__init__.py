"""Voice control. Without the extra [voice], nothing else in this package is imported."""

from importlib.util import find_spec

INSTALLED = all(map(find_spec, ("faster_whisper", "rapidfuzz", "safetensors")))
