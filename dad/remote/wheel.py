"""The running build as a wheel. A host may be unable to reach wherever this one came from."""

import base64
import hashlib
import io
import zipfile
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path

import dad
from dad.local import manual

DISTRIBUTION = "dot_agent_deck_py"
WHEEL = b"Wheel-Version: 1.0\nGenerator: dad\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


@dataclass(frozen=True)
class Wheel:
    name: str
    build: str  # The version and a hash: the same code has the same one, however it was installed.
    data: bytes


def repack() -> Wheel:
    """The package's own directory is read, so a checkout packs just as an install does."""
    installed, package = distribution(DISTRIBUTION), Path(dad.__file__).parent
    info = f"{DISTRIBUTION}-{installed.version}.dist-info"
    sources = {
        path.relative_to(package): path
        for path in package.rglob("*")
        if path.is_file() and "__pycache__" not in path.relative_to(package).parts
    }
    sources |= {
        manual.PACKED.name / path.relative_to(manual.FOLDER): path for path in manual.topics().values()
    }
    files = {f"dad/{name.as_posix()}": path.read_bytes() for name, path in sorted(sources.items())}
    for name in ("METADATA", "entry_points.txt"):
        files[f"{info}/{name}"] = (installed.read_text(name) or "").encode()
    files[f"{info}/WHEEL"] = WHEEL
    record = "".join(f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in files.items())
    files[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()

    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if data.startswith(b"#!") else 0o100644) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return Wheel(
        name=f"{DISTRIBUTION}-{installed.version}-py3-none-any.whl",
        build=f"{dad.__version__}-{hashlib.sha256(record.encode()).hexdigest()[:12]}",
        data=packed.getvalue(),
    )


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
