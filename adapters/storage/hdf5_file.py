"""Reads numeric arrays from an HDF5 file. Every array is validated from its header before it is read."""

import math
from collections.abc import Iterable
from typing import Any

import h5py
from h5py import h5z

from adapters.storage.foreign_arrays import MAX_ARRAY_MEGABYTES, is_image_shape

# For any other compression filter, HDF5 would load a plugin.
_BUILT_IN_FILTERS = frozenset(
    getattr(h5z, f"FILTER_{name}")
    for name in ("DEFLATE", "SHUFFLE", "FLETCHER32", "SZIP", "NBIT", "SCALEOFFSET", "LZF")
)

type Member = h5py.Group | h5py.Dataset


def open_member(group: h5py.Group, name: str) -> Member:
    """Raise ValueError for a soft or external link, since either can lead into another file."""
    if not isinstance(group.get(name, getlink=True), h5py.HardLink):
        raise ValueError(f"{group.name.rstrip('/')}/{name} is a link. Copy its target into the file")
    return group[name]


class ArrayReader:
    """Reads up to `MAX_ARRAY_MEGABYTES` in total, and raises ValueError beyond that."""

    def __init__(self) -> None:
        self.skipped_images: set[str] = set()
        self._byte_count = 0

    def read_members(self, group: h5py.Group, names: Iterable[str]) -> dict[str, Any]:
        """Return the members `names` of `group`. A subgroup becomes a dictionary, without its images."""
        arrays: dict[str, Any] = _read_tree({name: self._validate_tree(open_member(group, name)) for name in names})
        return arrays

    def _validate_tree(self, member: Member) -> Any:
        if not isinstance(member, h5py.Group):
            self._validate_dataset(member)
            return member
        children = {}
        for name in sorted(member):
            child = open_member(member, name)
            if isinstance(child, h5py.Dataset) and is_image_shape((child.shape or ())[1:]):
                self.skipped_images.add(name)
            else:
                children[name] = self._validate_tree(child)
        return children

    def _validate_dataset(self, dataset: h5py.Dataset) -> None:
        properties, dtype, shape = dataset.id.get_create_plist(), dataset.dtype, dataset.shape or ()
        if dataset.is_virtual or properties.get_external_count():
            raise ValueError(f"{dataset.name} is stored in other files. Copy it into the file")
        if dtype.kind not in "biuf":
            raise ValueError(f"{dataset.name} has the type {dtype}, expected numbers")
        if (
            filters := {properties.get_filter(index)[0] for index in range(properties.get_nfilters())}
            - _BUILT_IN_FILTERS
        ):
            raise ValueError(f"{dataset.name} needs the filter plugin {min(filters)}. Save it with gzip or lzf")
        value_size = max(dtype.itemsize, 4)  # bytes, at least those of float32
        self._byte_count += math.prod(shape) * value_size
        if max(self._byte_count, math.prod(dataset.chunks or ()) * value_size) > MAX_ARRAY_MEGABYTES * 1e6:
            raise ValueError(f"with {dataset.name} {shape}, its arrays exceed the limit of {MAX_ARRAY_MEGABYTES} MB")


def _read_tree(tree: Any) -> Any:
    return {name: _read_tree(child) for name, child in tree.items()} if isinstance(tree, dict) else tree[()]
