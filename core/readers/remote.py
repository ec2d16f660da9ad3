"""Files at a URL, such as s3://bucket/logs/*.jsonl, through fsspec."""

from dataclasses import dataclass
from typing import IO, Any

from workbench.core.errors import WorkbenchError
from workbench.core.readers import limits


@dataclass(frozen=True)
class Remote:
    filesystem: Any
    path: str
    size: int

    @property
    def url(self) -> str:
        return str(self.filesystem.unstrip_protocol(self.path))

    def open(self) -> IO[bytes]:
        stream: IO[bytes] = self.filesystem.open(self.path, "rb", block_size=limits.BATCH_BYTES)
        return stream

    def read(self, start: int, end: int) -> bytes:
        end = min(end, self.size)
        data = self.filesystem.cat_file(self.path, start=start, end=end) if start < end else b""
        if len(data) > max(end - start, 0):
            raise WorkbenchError(
                f"Cannot read {self.url}: its server does not send parts of a file.",
                "Download it first.",
            )
        return data


def files_at(url: str) -> list[tuple[Remote, str]]:
    """The files that a URL names, each with its path within the folder where it was met, if any."""
    import fsspec

    try:
        filesystem, path = fsspec.url_to_fs(url)
        matches = (
            {path: filesystem.info(path)}
            if filesystem.exists(path)
            else filesystem.glob(path, detail=True)
        )
        found = {}
        for match, about in sorted(matches.items()):
            is_folder = about["type"] == "directory"
            listed = filesystem.find(match, detail=True) if is_folder else {match: about}
            for name, file in sorted(listed.items()):
                found[name] = Remote(filesystem, name, file["size"]), name.removeprefix(match)
    except Exception as error:  # Each store's package has errors of its own.
        raise WorkbenchError(f"Cannot read {url}: {str(error).rstrip('.')}.") from error
    if any(file.size is None for file, _ in found.values()):
        raise WorkbenchError(f"Cannot read {url}: its size is not known.", "Download it first.")
    return list(found.values())
