"""ROS 2's message types, as DDS announces them."""

import threading
from typing import Any, Self

from cyclonedds.idl import IdlStruct, make_idl_struct, types
from rosbags.interfaces import Nodetype

from lobula.drivers.ros.messages import standard_types

ROLL_KIND = "rmw_dds_common/msg/ParticipantEntitiesInfo"

_made: dict[str, Any] = {}
_making = threading.RLock()  # the library keeps the type under construction in a global


class _Serialized(IdlStruct):  # type: ignore[misc]
    """A message that stays in bytes, so that live ones are read by the same code as stored ones."""

    def serialize(self, **_: object) -> Any:
        return self.serialized

    @classmethod
    def deserialize(cls, data: bytes) -> Self:
        message = cls()
        message.serialized = data
        return message

    deserialize_key = deserialize


def ros_kind(dds_name: str) -> str:
    return dds_name.replace("::dds_::", "::").replace("::", "/").removesuffix("_")


def dds_type(kind: str) -> Any:
    with _making:
        if kind not in _made:
            package, _, name = kind.rpartition("/")
            dds_name = f"{package.replace('/', '.')}.dds_.{name}_"
            made = make_idl_struct(
                name, dds_name, _fields(kind), dataclassify=False, bases=(_Serialized,)
            )
            made.__idl__.fill_type_data()
            _made[kind] = made
        return _made[kind]


def _fields(kind: str) -> dict[str, Any]:
    """DDS lets a message be longer than its type, so an older layout serves later releases too."""
    if kind == ROLL_KIND:  # releases differ from its first field on
        return {"first_byte": types.uint8}
    _, fields = standard_types().fielddefs[kind]
    return {name: _field_type(*field) for name, field in fields}


def _field_type(node: Nodetype, detail: Any) -> Any:
    if node == Nodetype.NAME:
        return dds_type(detail)
    if node == Nodetype.BASE:
        return {"string": str, "bool": bool}.get(detail[0]) or getattr(types, detail[0])
    element, length = _field_type(*detail[0]), detail[1]
    return types.array[element, length] if node == Nodetype.ARRAY else types.sequence[element]
