# SPDX-License-Identifier: GPL-2.0
"""client.py COMMAND [ARGUMENT...]: what curl cannot do. It connects only to 127.0.0.1."""
import collections
import gzip
import select
import socket
import sys

PATIENCE = 20


def connect(port):
    return socket.create_connection(("127.0.0.1", int(port)), PATIENCE)


def status(connection):
    try:
        return connection.makefile("rb").readline().split()[1].decode()
    except (IndexError, ConnectionResetError):
        return "closed"


def raw(port):
    """Sends stdin, and prints the status."""
    connection = connect(port)
    try:
        connection.sendall(sys.stdin.buffer.read())
    except ConnectionError:
        pass
    print(status(connection))


def crowd(port, count, path):
    """Asks on many connections at once, says so, and counts the statuses."""
    connections = [connect(port) for _ in range(int(count))]
    for connection in connections:
        connection.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())
    print("asked", flush=True)
    for code, times in sorted(collections.Counter(map(status, connections)).items()):
        print(code, times)


def dribble(port, count):
    """Sends a byte now and then on each connection, until the server has ended them all."""
    connections = []
    for _ in range(int(count)):
        connections.append(connect(port))
        connections[-1].sendall(b"GET /metrics HTTP/1.1\r\nSlow: ")
    print("dribbling", flush=True)
    while connections:
        for ended in select.select(connections, [], [], 0.2)[0]:
            print(status(ended), flush=True)
            connections.remove(ended)
        for connection in connections:
            try:
                connection.send(b"x")
            except ConnectionError:
                pass
    print("ended")


def message(data):
    """A protocol buffer's values by field."""
    fields, at = collections.defaultdict(list), 0

    def varint():
        nonlocal at
        value = shift = 0
        while True:
            byte, at = data[at], at + 1
            value, shift = value | (byte & 0x7F) << shift, shift + 7
            if byte < 0x80:
                return value - (value >> 63 << 64)

    while at < len(data):
        tag, value = varint(), varint()
        if tag & 7 == 2:
            value, at = data[at:at + value], at + value
        fields[tag >> 3].append(value)
    return fields


def decode():
    """Checks the profile on stdin as Parca would, and prints its header and its samples.

    A sample is its four values, its innermost function, its PID and its addresses.
    """
    profile = message(gzip.decompress(sys.stdin.buffer.read()))
    strings = [each.decode() for each in profile[6]]
    mappings, locations, functions = ([message(each) for each in profile[field]] for field in (3, 4, 5))
    assert strings[0] == ""
    for table in mappings, locations, functions:
        assert [each[1][0] for each in table] == list(range(1, len(table) + 1)), "ids out of order"
    for location in locations:
        mapping = mappings[location[2][0] - 1]
        assert not location[2][0] or mapping[2][0] <= location[3][0] < mapping[3][0], "outside its mapping"

    def type_of(each):
        return "/".join(strings[message(each)[field][0]] for field in (1, 2))

    print("types", *map(type_of, profile[1]))
    print("period", *map(type_of, profile[11]), *profile[12])
    print("default", *(strings[each] for each in profile[14]))
    print("time", sum(profile[9]) // 10**9)
    print("duration", sum(profile[10]) // 10**9)
    for sample in map(message, profile[2]):
        stack = [locations[each - 1] for each in sample[1]]
        function = strings[functions[message(stack[0][4][0])[1][0] - 1][2][0]]
        process = strings[message(sample[3][0])[2][0]].split()[1]
        print("sample", *sample[2], function, process, *(hex(each[3][0]) for each in stack))


globals()[sys.argv[1]](*sys.argv[2:])
