"""Other people's forecasts, as NetCDF files, text tables or workbooks."""

from studyspec.runtime.sources.archives.archive import Archive, open_archive

__all__ = ["Archive", "open_archive"]
