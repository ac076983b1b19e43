"""A network with only loopback in it, for programs that find their peers by multicast."""

import socket

_SET_UP = 'ip link set lo up multicast on && exec "$@"'


def isolated(*command):
    """The command line that runs a command, and all that it starts, in such a network."""
    return ["unshare", "--map-root-user", "--net", "sh", "-c", _SET_UP, "sh", *map(str, command)]


def is_isolated():
    return [name for _, name in socket.if_nameindex()] == ["lo"]
