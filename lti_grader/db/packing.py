"""Large JSON documents as compressed bytes, which a query does not parse until they are needed."""

import json
import zlib
from typing import Any


def pack(document: Any) -> bytes:
    return zlib.compress(json.dumps(document, separators=(",", ":")).encode(), level=1)


def unpack(packed: bytes) -> Any:
    return json.loads(zlib.decompress(packed))
