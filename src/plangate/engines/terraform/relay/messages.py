"""The few messages of the plugin protocol that the relay reads. Fields that are not named here pass through."""

from functools import cache
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError as DecodeError

ERROR = 1
# Fields as "number name type", with * before a repeated type. An Entry is one item of a map, its value unread.
SHARED = {
    "Entry": "1 key string, 2 value bytes",
    "Diagnostic": "1 severity int32",
    "Capabilities": "2 schema_optional bool",
    "Schemas": "2 resource *Entry, 3 data *Entry, 4 diagnostics *Diagnostic, 6 capabilities Capabilities, "
    "7 function *Entry, 8 ephemeral *Entry, 9 list *Entry, 11 action *Entry",
    "Identities": "1 identity *Entry, 2 diagnostics *Diagnostic",
    "Configured": "1 diagnostics *Diagnostic",
    "Schema": "2 block Block",
    "Block": "2 attributes *Attribute, 3 block_types *NestedBlock, 4 description string, 5 description_kind int32, "
    "6 deprecated bool, 7 deprecation_message string",
    "NestedBlock": "1 name string, 2 block Block, 3 nesting int32, 4 min_items int64, 5 max_items int64",
    "Object": "1 attributes *Attribute, 3 nesting int32",
}
ATTRIBUTE = (
    "1 name string, 2 type bytes, 3 description string, 4 required bool, 5 optional bool, 6 computed bool, "
    "7 sensitive bool, 8 description_kind int32, 9 deprecated bool, "
)
ATTRIBUTES = {
    5: ATTRIBUTE + "10 write_only bool, 11 deprecation_message string",
    6: ATTRIBUTE + "10 nested_type Object, 11 write_only bool, 12 deprecation_message string",
}


@cache
def _pool(protocol: int) -> Any:
    kinds: Any = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="plugin.proto", syntax="proto3")
    for name, fields in (SHARED | {"Attribute": ATTRIBUTES[protocol]}).items():
        described = file.message_type.add(name=name)
        for number, field, kind in map(str.split, fields.split(",")):
            added = described.field.add(name=field, number=int(number))
            added.label = kinds.LABEL_REPEATED if kind.startswith("*") else kinds.LABEL_OPTIONAL
            if kind.islower():
                added.type = getattr(kinds, f"TYPE_{kind.upper()}")
            else:
                added.type, added.type_name = kinds.TYPE_MESSAGE, "." + kind.lstrip("*")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return pool


def parse(protocol: int, name: str, content: bytes) -> Any:
    return message_factory.GetMessageClass(_pool(protocol).FindMessageTypeByName(name)).FromString(content)


def failed(reply: Any) -> bool:
    return any(diagnostic.severity == ERROR for diagnostic in reply.diagnostics)
