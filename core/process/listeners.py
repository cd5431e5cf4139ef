"""Which processes listen on this machine's TCP ports."""

import os
import socket
import struct
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import NamedTuple

_LINUX = sys.platform == "linux"
_LISTEN = "0A"
# From sock_diag(7) and netlink(7).
_SOCK_DIAG, _BY_FAMILY, _DUMP_REQUEST = 4, 20, 0x301
_REQUEST = struct.Struct("=IHH8xBB2xI48x")  # length, type, flags, family, protocol, states
_HEADER = struct.Struct("=IH10xi")  # length, type and, in the last message, an error
_INODE = struct.Struct("=84xI")


class Listener(NamedTuple):
    host: IPv4Address | IPv6Address
    port: int
    pid: int | None = None  # None if it is none of those asked about, or one that we may not see
    descriptor: int = -1
    inode: int = 0  # on Linux


def listeners(pids: Collection[int] | None = None) -> list[Listener]:
    """List the listening sockets, once for each of `pids` that holds one; by default, of all.

    On Linux the sockets of all other processes are listed too, with no pid.
    """
    return list(_from_proc(pids) if _LINUX else _portably(pids))


def listening_sockets() -> frozenset[int] | None:
    """Identify the machine's listening sockets, on a system that can tell them quickly.

    To read /proc/net/tcp takes a hundred times as long, as it walks the table of connections too.
    """
    with suppress(OSError):
        return frozenset(_listening_inodes()) if _LINUX else None


def answering(found: Iterable[Listener], address: str, port: int) -> list[Listener]:
    """Pick the listeners that get a connection to this local address. The most specific win."""
    on_port, wanted = [each for each in found if each.port == port], _plain(address)
    for host in (wanted, type(wanted)(0), IPv6Address(0)):
        if matching := [each for each in on_port if each.host == host]:
            return matching
    return []


def still_listens(listener: Listener) -> bool:
    """Tell whether its process still holds it, without listing the machine's sockets."""
    if not listener.pid:
        return False
    if _LINUX:
        return _target(f"/proc/{listener.pid}/fd/{listener.descriptor}") == _link(listener.inode)
    return listener in _portably([listener.pid])


def describe_holder(found: Iterable[Listener]) -> str:
    """Name the process, but not its arguments: a stranger's may hold secrets that we can't mask."""
    import psutil

    with suppress(psutil.Error, ValueError):
        pid = min(each.pid for each in found if each.pid)
        return f"{psutil.Process(pid).name()} (pid {pid})"
    return "a program that we may not inspect"


def _from_proc(pids: Collection[int] | None) -> Iterator[Listener]:
    sockets = {_link(each.inode): each for each in _socket_table()}
    unclaimed = dict(sockets)
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))) if pids is None else pids:
        with suppress(OSError):
            for descriptor in os.listdir(f"/proc/{pid}/fd"):
                if (link := _target(f"/proc/{pid}/fd/{descriptor}")) in sockets:
                    unclaimed.pop(link, None)
                    yield sockets[link]._replace(pid=pid, descriptor=int(descriptor))
    yield from unclaimed.values()


def _socket_table() -> Iterator[Listener]:
    for name in ("tcp", "tcp6"):
        with suppress(FileNotFoundError), open(f"/proc/net/{name}") as table:
            for fields in (line.split() for line in table if f" {_LISTEN} " in line):
                if fields[3] == _LISTEN:
                    host, port = fields[1].split(":")
                    words = (int(host[at : at + 8], 16) for at in range(0, len(host), 8))
                    packed = b"".join(word.to_bytes(4, sys.byteorder) for word in words)
                    yield Listener(_plain(packed), int(port, 16), inode=int(fields[9]))


def _listening_inodes() -> Iterator[int]:
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, _SOCK_DIAG) as kernel:
        for family in (socket.AF_INET, socket.AF_INET6):
            wanted = (family, socket.IPPROTO_TCP, 1 << int(_LISTEN, 16))
            kernel.send(_REQUEST.pack(_REQUEST.size, _BY_FAMILY, _DUMP_REQUEST, *wanted))
            rest = b""
            while True:
                rest = rest or kernel.recv(2**16)
                length, kind, error = _HEADER.unpack_from(rest)
                if kind != _BY_FAMILY:
                    break
                yield _INODE.unpack_from(rest)[0]
                rest = rest[length:]
            if error:
                raise OSError(-error, os.strerror(-error))


def _portably(pids: Collection[int] | None) -> Iterator[Listener]:
    import psutil

    for pid in psutil.pids() if pids is None else pids:  # macOS has no table for all of them
        with suppress(psutil.Error):
            for each in psutil.Process(pid).net_connections("tcp"):
                if each.status == psutil.CONN_LISTEN:
                    yield Listener(_plain(each.laddr[0]), each.laddr[1], pid, each.fd)


def _plain(address: str | bytes) -> IPv4Address | IPv6Address:
    parsed = ip_address(address.partition("%")[0] if isinstance(address, str) else address)
    return (parsed.ipv4_mapped or parsed) if isinstance(parsed, IPv6Address) else parsed


def _link(inode: int) -> str:
    return f"socket:[{inode}]"


def _target(path: str) -> str:
    try:
        return os.readlink(path)
    except OSError:
        return ""
