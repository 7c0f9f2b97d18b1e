"""A Zarr store that remembers which chunks it was asked for and did not have."""

from typing import Any

import zarr
from zarr.abc.store import ByteRequest, Store
from zarr.core.buffer import Buffer, BufferPrototype
from zarr.storage import FsspecStore, LocalStore, WrapperStore

from studyspec.runtime.sources.locate import is_remote


class WatchedStore(WrapperStore[Store]):
    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._absent: set[str] = set()

    @classmethod
    def at(cls, location: str) -> "WatchedStore":
        if not is_remote(location):
            return cls(LocalStore(location, read_only=True))
        options = {"client_kwargs": {"trust_env": True}}  # or aiohttp ignores the proxy variables
        return cls(FsspecStore.from_url(location, options, read_only=True))

    def absent_chunks(self, variable: str) -> list[str]:
        """The variable's chunks that reading has so far looked for in vain."""
        return sorted(key for key in self._absent if key.startswith(f"{variable}/"))

    def fill_value(self, variable: str) -> Any:
        """What an absent chunk reads as. It need not be the variable's `_FillValue`."""
        return zarr.open_array(self, path=variable, mode="r").fill_value or 0

    async def get(
        self, key: str, prototype: BufferPrototype, byte_range: ByteRequest | None = None
    ) -> Buffer | None:
        content = await super().get(key, prototype, byte_range)
        if content is None and key[-1].isdigit():  # a chunk, and no optional metadata
            self._absent.add(key)
        return content
