"""A Zarr store that remembers which chunks it was asked for and did not have."""

from zarr.abc.store import ByteRequest, Store
from zarr.core.buffer import Buffer, BufferPrototype
from zarr.storage import FsspecStore, LocalStore, WrapperStore

from studyspec.runtime.sources.locate import is_remote


class WatchedStore(WrapperStore[Store]):
    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self.absent: set[str] = set()

    @classmethod
    def at(cls, location: str) -> "WatchedStore":
        if not is_remote(location):
            return cls(LocalStore(location, read_only=True))
        options = {"client_kwargs": {"trust_env": True}}  # or aiohttp ignores the proxy variables
        return cls(FsspecStore.from_url(location, options, read_only=True))

    async def get(
        self, key: str, prototype: BufferPrototype, byte_range: ByteRequest | None = None
    ) -> Buffer | None:
        content = await super().get(key, prototype, byte_range)
        if content is None and key[-1].isdigit():  # a chunk, and no optional metadata
            self.absent.add(key)
        return content
