"""HTTP's chunked coding (RFC 9112, 7.1), which some cameras use even when asked in HTTP/1.0."""

_MAX_LINE = 1024


class Dechunker:
    def __init__(self) -> None:
        self._line = b""
        self._left = 0

    def feed(self, data: bytes) -> bytes:
        """The payload in these bytes. Raises ValueError if they are not chunks."""
        data, at, parts = self._line + data, 0, []
        while True:
            parts.append(data[at : at + self._left])
            self._left -= len(parts[-1])
            at += len(parts[-1])
            if (end := data.find(b"\n", at)) < 0:
                break
            if size := data[at:end].partition(b";")[0].strip():
                if size.strip(b"0123456789abcdefABCDEF"):
                    raise ValueError("its chunked coding is malformed")
                self._left = int(size, 16)
            at = end + 1
        self._line = data[at:]
        if len(self._line) > _MAX_LINE:
            raise ValueError("its chunked coding is malformed")
        return b"".join(parts)
