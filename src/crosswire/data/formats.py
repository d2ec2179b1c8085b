"""Which files are worth opening, going by their names."""

_TABLES = (
    *(".csv", ".tsv", ".tab", ".txt", ".dat", ".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".pq"),
    *(".npy", ".npz", ".mat", ".h5", ".hdf5", ".hdf"),
)
IDX = ("ubyte", "ubyte.gz")
SUFFIXES = {
    "images": (
        *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".tif", ".tiff", ".webp", ".avif"),
        *(".heic", ".heif", ".bmp", ".gif", ".pgm", ".ppm", ".pbm", ".pnm", ".jp2"),
        *(".btf", ".tf2", ".tf8", ".apng", ".hif", ".j2k", ".j2c", ".jpf", ".jpx"),
    ),
    "audio": (
        *(".wav", ".wave", ".bwf", ".rf64", ".w64", ".flac", ".aif", ".aiff", ".aifc", ".au"),
        *(".caf", ".ogg", ".oga", ".opus", ".mp3", ".mp2", ".m4a", ".m4b", ".mp4", ".aac"),
        *(".webm", ".mka", ".wma", ".amr", ".3gp", ".bw64", ".sph", ".nist", ".snd"),
        *(".mov", ".m4v", ".3g2", ".mkv", ".ogv", ".wmv", ".asf"),
    ),
    "signals": (*_TABLES, ".edf"),
    "array": _TABLES,
    "digits": (*IDX, ".csv", ".csv.gz"),
}
NOUNS = {
    "images": "photo",
    "audio": "recording",
    "signals": "recording",
    "array": "array",
    "digits": "file of digits",
}
_ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
# macOS, Synology and Windows keep thumbnails and deleted files in these.
_SYSTEM_FOLDERS = frozenset({"__MACOSX", "@eaDir", "#recycle", "$RECYCLE.BIN"})


def is_hidden(name: str) -> bool:
    """Whether a file browser would leave out this `/`-separated relative path."""
    return any(
        part in _SYSTEM_FOLDERS or (part.startswith((".", "~$")) and part not in (".", ".."))
        for part in name.split("/")
    )


def is_archive(name: str) -> bool:
    return name.lower().endswith(_ARCHIVES)


def is_kind(name: str, kind: str) -> bool:
    return name.lower().endswith(SUFFIXES[kind])
