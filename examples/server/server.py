#!/usr/bin/env python3
"""A watch-only server for trainbot's native wire: a few trains that run round a ring.

    pip install websockets cbor2
    python3 server.py --port 8080
    trainbot check ws://127.0.0.1:8080

It follows docs/spec/wire.md, docs/spec/motion.md and docs/spec/hashes.md. The comments name their sections.
"""

import argparse
import asyncio
import contextlib
import json
import math
import os
import random
import re
import struct
import uuid
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any, Protocol

import cbor2
import websockets

TICK_SECONDS = 0.05
UNITS_PER_METRE = 1024
MAX_BACKLOG_BYTES = 1 << 20
STEPPED = os.environ.get("TRAINBOT_STEPPED") == "1"  # wire.md, "Stepped time"

# wire.md, "Train data"
LOCO, LOCO_KG, LOCO_NEWTONS, LOCO_METRES = uuid.UUID("10c00000-0000-4000-8000-000000000001"), 60000, 320000, 12
MOTION = {"friction": 35300, "airResistance": 117, "maxBrakeDecelerationKmhPerSecond": 11, "masconLevelMaximum": 1 << 24}
CAR_TYPES = [{"trainCarGuid": str(LOCO), "name": "Loco", "weight": LOCO_KG, "tractionForce": LOCO_NEWTONS, "length": LOCO_METRES}]
TRAIN_DATA = json.dumps({"trainCars": CAR_TYPES, "motionParameters": MOTION})
RAIL_TYPE = uuid.UUID("7a110000-0000-4000-8000-000000000001")

# motion.md, "Constants"
FRICTION, AIR, FULL_LEVER = MOTION["friction"] / 1e7, MOTION["airResistance"] / 1e7, MOTION["masconLevelMaximum"]
BRAKE: float = struct.unpack("f", struct.pack("f", MOTION["maxBrakeDecelerationKmhPerSecond"]))[0] / 3.6

Body = list[object]
Vector = tuple[float, float, float]

RANDOM = random.Random(1)  # seeded, so that a stepped run is the same every time


def new_guid() -> uuid.UUID:
    return uuid.UUID(int=RANDOM.getrandbits(128), version=4)


def chain(seed: int, words: list[int]) -> int:
    """hashes.md, "Words". Negative words wrap round to their two's complement."""
    h = seed % 2**32
    for word in words:
        h = (h ^ word) * 0x85EBCA6B % 2**32
        h ^= h >> 15
    h = h * 0xC2B2AE35 % 2**32
    return h ^ h >> 16


def words_of(layout: str, *values: float | bytes) -> list[int]:
    """Packs values by a layout of module struct, and reads them back as words with the low half first."""
    return [word for (word,) in struct.iter_unpack("<I", struct.pack("<" + layout, *values))]


def guid_words(guid: uuid.UUID) -> list[int]:
    return words_of("16s", guid.bytes_le)


@dataclass
class Node:
    """wire.md, "The rail snapshot". On a ring, each node has one edge."""

    id: int
    origin: Vector
    heading: Vector
    next_id: int
    next_units: int
    guid: uuid.UUID = field(default_factory=new_guid)

    def dest(self) -> Body:
        return [[self.id // 2, 0, 0], 0, self.id % 2 == 0]

    def dest_words(self) -> list[int]:
        return [self.id // 2, 0, 0, 0, int(self.id % 2 == 0)]

    def vectors(self) -> list[Vector]:
        x, y, z = self.heading
        return [self.origin, self.heading, (-x, -y, -z)]

    def body(self) -> Body:
        return [self.id, self.guid.bytes, self.dest(), *self.vectors(), 0, 0]

    def edge_body(self) -> Body:
        return [self.id, self.next_id, self.next_units, RAIL_TYPE.bytes, True]

    def hash(self) -> int:
        """hashes.md, "The rail hash": the node's own chain, and that of its edges."""
        spread = self.id * 0x9E3779B1
        own = guid_words(self.guid) + self.dest_words() + [word for vector in self.vectors() for word in words_of("3f", *vector)]
        edge = [self.next_id, self.next_units, *guid_words(RAIL_TYPE), 1]
        return chain(0x7261696C ^ spread, own) + chain(0x65646765 ^ spread, edge)


def ring(points: int, metres_apart: int) -> list[Node]:
    """Returns the nodes by id. The even ones lead round the ring one way, and the odd ones the other."""
    radius, nodes = points * metres_apart / math.tau, []
    for node_id in range(2 * points):
        angle, way = math.tau * (node_id // 2) / points, -1 if node_id % 2 else 1
        origin = (radius * math.cos(angle), 0.0, radius * math.sin(angle))
        heading = (-way * math.sin(angle) * metres_apart / 3, 0.0, way * math.cos(angle) * metres_apart / 3)
        nodes.append(Node(node_id, origin, heading, (node_id + 2 * way) % (2 * points), metres_apart * UNITS_PER_METRE))
    return nodes


@dataclass
class Train:
    """One locomotive. Its nodes run head first, and distance is from its nose to the first of them."""

    car_id: int
    nodes: list[Node]
    distance: int = 0
    length: int = LOCO_METRES * UNITS_PER_METRE
    speed: float = 0.0
    accumulated: float = 0.0
    mascon: int = 0
    guid: uuid.UUID = field(default_factory=new_guid)

    def body(self) -> Body:
        """wire.md, "The train snapshot" """
        cars = [[self.car_id, True, LOCO.bytes, LOCO_KG]]
        return [[self.guid.bytes, self.speed, self.accumulated, self.mascon, cars, 0], [self.length, self.distance, [n.dest() for n in self.nodes]]]

    def hash(self) -> int:
        """hashes.md, "The train hash" """
        motion = [*guid_words(self.guid), *words_of("2d", self.speed, self.accumulated), self.mascon, 0]
        cars = [1, *words_of("q", self.car_id), *guid_words(LOCO), 1, LOCO_KG]
        position = [self.length, self.distance, len(self.nodes), *(word for node in self.nodes for word in node.dest_words())]
        return chain(0x756E6974, motion + cars + position)

    def accelerate(self) -> int:
        """motion.md, "Speed and distance", for a train that never rolls backwards."""
        share, speed = self.mascon / FULL_LEVER, self.speed
        if self.mascon > 0:
            speed = speed + LOCO_NEWTONS / LOCO_KG * share * TICK_SECONDS
        elif self.mascon < 0:
            speed = max(0.0, speed - BRAKE * min(-share, 1.0) * TICK_SECONDS)
        if speed != 0:
            resistance = (FRICTION * LOCO_KG * 9.80665 + AIR * speed * speed) / LOCO_KG
            speed = max(0.0, speed - resistance * TICK_SECONDS)
        travelled = self.accumulated + speed * TICK_SECONDS * UNITS_PER_METRE
        self.speed, self.accumulated = speed, travelled - int(travelled)
        return int(travelled)

    def step(self, mascon: int, rails: list[Node]) -> Body | None:
        """motion.md, "One tick of a train". Returns the train's diff, if it needs one."""
        lever_change, self.mascon, approaching = mascon - self.mascon, mascon, -1
        self.distance -= self.accelerate()
        while self.distance < 0:
            approaching = self.nodes[0].next_id
            self.distance += self.nodes[0].next_units
            self.nodes.insert(0, rails[approaching])
        # motion.md, "Positions": with no edge of length 0, the trim only has to drop what the tail has left.
        while sum(node.next_units for node in self.nodes[1:-1]) >= self.distance + self.length:
            self.nodes.pop()
        return [self.guid.bytes, lever_change, False, approaching, False, 0] if lever_change or approaching != -1 else None


def lever(tick: int) -> int:
    """Power for 3 s, coasting for 2 s, and the brake until the train has stood for a while."""
    phase = tick % 220
    return FULL_LEVER if phase < 60 else 0 if phase < 100 else -FULL_LEVER


class World:
    def __init__(self) -> None:
        self.rails = ring(points=24, metres_apart=20)
        self.trains = [Train(car_id=i + 1, nodes=[self.rails[12 * i + 2], self.rails[12 * i]]) for i in range(4)]
        self.rail_hash = sum(node.hash() for node in self.rails) % 2**32
        self.tick = self.sequence = 0

    def take_id(self) -> int:
        self.sequence += 1
        return self.sequence

    def train_hash(self) -> int:
        return (sum(train.hash() for train in self.trains) + chain(0x756E6974 ^ len(self.trains), [])) % 2**32

    def rail_snapshot(self) -> Body:
        return [[[node.body() for node in self.rails], [node.edge_body() for node in self.rails], self.rail_hash, self.tick, self.sequence]]

    def train_snapshot(self) -> Body:
        return [[train.body() for train in self.trains], self.tick, self.train_hash(), self.sequence]

    def run_tick(self) -> Body:
        """wire.md, "Each tick". Returns the bundle."""
        train_hash, hash_id = self.train_hash(), self.take_id()
        self.tick, self.sequence = self.tick + 1, 0
        diffs = [diff for i, train in enumerate(self.trains) if (diff := train.step(lever(self.tick + 55 * i), self.rails))]
        return [self.tick, hash_id, self.take_id(), train_hash, self.rail_hash, diffs]


class Socket(Protocol):
    """What this server uses of a connection, in the old and the new API of websockets."""

    transport: asyncio.Transport

    def __aiter__(self) -> AsyncIterator[str | bytes]: ...
    async def send(self, message: bytes) -> None: ...


class Client:
    """wire.md, "A client that stops reading": each has a queue of its own, so that no tick waits for a socket."""

    def __init__(self, socket: Socket) -> None:
        self.socket, self.backlog = socket, 0
        self.queue: asyncio.Queue[bytes] = asyncio.Queue()

    def send(self, message: bytes) -> None:
        self.backlog += len(message)
        if self.backlog > MAX_BACKLOG_BYTES:
            self.socket.transport.abort()
        else:
            self.queue.put_nowait(message)

    async def write_all(self) -> None:
        with contextlib.suppress(websockets.ConnectionClosed):
            while True:
                message = await self.queue.get()
                await self.socket.send(message)
                self.backlog -= len(message)


def encode(tag: str, message_id: int, body: Body) -> bytes:
    message: bytes = cbor2.dumps([tag, message_id, body])
    return message


class Server:
    def __init__(self) -> None:
        self.world = World()
        self.joined: set[Client] = set()
        self.player_ids: dict[str, int] = {}

    async def serve(self, socket: Socket) -> None:
        client = Client(socket)
        writer = asyncio.create_task(client.write_all())
        try:
            with contextlib.suppress(websockets.ConnectionClosed):
                async for message in socket:
                    client.send(self.answer(client, message))
                    await asyncio.sleep(0)  # a burst of requests must not keep the ticks from running
        finally:
            self.joined.discard(client)
            writer.cancel()

    def answer(self, client: Client, message: str | bytes) -> bytes:
        """It never awaits, so no tick comes between a client's snapshots and its subscription: wire.md, "Late joins"."""
        try:
            request = cbor2.loads(message) if isinstance(message, bytes) else None
        except (cbor2.CBORDecodeError, ValueError):
            request = None
        match request:
            case ["va:initialHandshake" as tag, int(request_id), [str(identity), *_], *_]:
                return encode(tag, request_id, self.join(client, identity))
            case ["va:getRailGraphSnapshot" as tag, int(request_id), *_]:
                return encode(tag, request_id, self.world.rail_snapshot())
            case ["va:getTrainUnitSnapshots" as tag, int(request_id), *_]:
                return encode(tag, request_id, self.world.train_snapshot())
            case ["tb:step" as tag, int(request_id), [int(ticks), *_], *_] if STEPPED and 0 <= ticks <= 1000:
                for _ in range(ticks):
                    self.run_tick()
                return encode(tag, request_id, [self.world.tick])
            case [_, int(request_id), *_]:
                return encode("tb:error", request_id, ["this server can only be watched"])
        return encode("tb:error", 0, ["a request is a binary message with the CBOR array [tag, id, body]"])

    def join(self, client: Client, identity: str) -> Body:
        """wire.md, "The handshake" """
        if client in self.joined:
            return [4, None]
        client.send(encode("tb:event:trainData", 0, [TRAIN_DATA]))
        client.send(encode("va:event:railGraphFullSnapshot", 0, self.world.rail_snapshot()))
        client.send(encode("va:event:trainUnitFullSnapshot", 0, self.world.train_snapshot()))
        self.joined.add(client)
        return [0, [self.player_ids.setdefault(identity, len(self.player_ids) + 1), [0.0, 0.0, 0.0], None, -1]]

    def run_tick(self) -> None:
        bundle = encode("va:event:trainUnitTickDiffBundle", 0, self.world.run_tick())
        for client in self.joined:
            client.send(bundle)

    async def run_ticks(self) -> None:
        clock = asyncio.get_running_loop().time
        due = clock()
        while True:
            due = max(due + TICK_SECONDS, clock())  # time that was lost is not made up
            await asyncio.sleep(due - clock())
            self.run_tick()


async def refuse_other_hosts(connection: Any, request: Any) -> object:  # noqa: ANN401
    """A web page can point its own name at 127.0.0.1, but the browser then sends that name as the Host."""
    old_api = isinstance(connection, str)  # before version 14, websockets passes the path and the headers
    hosts = (request if old_api else request.headers).get_all("Host")
    if re.fullmatch(r"(localhost|127(\.\d+){3}|\[::1\])(:\d+)?", ",".join(hosts), re.IGNORECASE):
        return None
    status, text = HTTPStatus.FORBIDDEN, "this server answers only a loopback Host\n"
    return (status, [], text.encode()) if old_api else connection.respond(status, text)


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--port", type=int, default=8080, help="the port on 127.0.0.1; 0 picks a free one")
    port, server = parser.parse_args().port, Server()
    async with websockets.serve(
        server.serve,
        "127.0.0.1",
        port,
        subprotocols=["trainbot.v1"],
        compression=None,
        process_request=refuse_other_hosts,
    ) as listener:
        print(f"ws://127.0.0.1:{next(iter(listener.sockets)).getsockname()[1]}", flush=True)
        await (asyncio.Event().wait() if STEPPED else server.run_ticks())


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(main())
