"""Runs the listings of motion.md and hashes.md in docs/spec against results that the game's own code computed."""

import collections
import gzip
import json
import re
import struct
import sys
import types
from pathlib import Path
from typing import Any

# These edit no rails, so the listings are all that it takes to follow them.
TRACES = ["braking-rolling-multi-car", "dead-ends-reversal", "junctions-equal-cost", "loop-auto-docking-zero-length", "testmod-many-nodes-per-tick"]

Json = dict[str, Any]
Edges = dict[int, list[tuple[int, int]]]

root = Path(sys.argv[1])
data = root / "testdata" / "traces"
manual = types.ModuleType("manual")
for page in ("motion.md", "hashes.md"):
    for listing in re.findall(r"(?s)```python\n(.*?)```", (root / "docs" / "spec" / page).read_text()):
        exec(listing, vars(manual))


def graph(edges: list[tuple[int, int, int]]) -> Edges:
    lists: Edges = collections.defaultdict(list)
    for start, end, length in edges:
        lists[start].append((end, length))
    return lists


def bits(value: float) -> str:
    return "0x" + struct.pack(">d", value).hex()


def wrapped(total: int) -> int:
    return (total + 2**31) % 2**32 - 2**31


def motion(case: Json) -> Json:
    train = types.SimpleNamespace(speed=case["speed"], accumulated=case["accumulatedDistance"], mascon=case["masconLevel"])
    train.weight, train.traction = (wrapped(sum(car[key] for car in case["cars"])) for key in ("weight", "tractionForce"))
    units = manual.accelerate(train, case["motionParameters"])
    return {"speedBits": bits(train.speed), "accumulatedDistanceBits": bits(train.accumulated), "distance": units}


def position(case: Json) -> Json:
    edges = graph([edge for i, n in enumerate(case["lineLengths"]) for edge in ((2 * i, 2 * i + 2, n), (2 * i + 3, 2 * i + 1, n))])
    train = types.SimpleNamespace(nodes=case["nodeIds"], length=case["trainLength"], distance=case["distanceToNextNode"])
    manual.trim(train, edges)
    moved = manual.advance(train, edges, case["arg"]) if case["op"] == "forward" else 0
    if case["op"] == "reverse":
        manual.turn(train, edges)
    elif case["op"] == "extend":
        manual.extend(train, edges, case["arg"])
    return {"nodeIds": train.nodes, "distanceToNextNode": train.distance, "moved": moved}


def check_vectors() -> None:
    vectors = json.loads((data / "vectors.json").read_text())
    # The manual rules out a weight of 0.
    weighty = [case for case in vectors["motion"] if sum(car["weight"] for car in case["cars"]) != 0]
    for run, cases in ((motion, weighty), (position, vectors["positions"])):
        for case in cases:
            try:
                got = run(case)
            except (ValueError, OverflowError):
                got = {"fail": True}
            assert got.items() <= case["want"].items(), (case, got)
    for case in vectors["paths"]:
        assert manual.path(graph(case["edges"]), case["start"], case["goal"]) == case["path"], case
    print(len(weighty), "steps,", len(vectors["positions"]), "positions and", len(vectors["paths"]), "paths")


def check_chains() -> None:
    text = (root / "docs" / "spec" / "hashes.md").read_text()
    chains = re.findall(r"seed (\w{8}), result (\w{8})\n((?:  .*\n)+)", text)
    assert chains
    for seed, result, words in chains:
        assert manual.chain(int(seed, 16), [int(word, 16) for word in words.split()]) == int(result, 16), seed
    assert f"h = {manual.fnv([1]):08x}" in text


def lines(name: str) -> list[Json]:
    with gzip.open(data / name, "rt") as file:
        return [json.loads(line) for line in file]


def load(sent: Json, ids: dict[str, int], traction: dict[str, int]) -> types.SimpleNamespace:
    state, at = sent["Simulation"], sent["RailPosition"]
    train = types.SimpleNamespace(speed=state["CurrentSpeed"], accumulated=state["AccumulatedDistance"], mascon=state["MasconLevel"])
    train.branch_index, train.cars = state["ManualBranchSelectionIndex"], state["Cars"]
    train.weight, train.traction = sum(car["Weight"] for car in train.cars), sum(traction[car["TrainCarMasterId"]] for car in train.cars)
    train.length, train.distance, train.nodes = at["TrainLength"], at["DistanceToNextNode"], [ids[str(dest)] for dest in at["RailNodes"]]
    return train


def check_trace(name: str) -> None:
    header, *events = lines(name + ".jsonl.gz")
    rails, snapshot, *updates = (event["payload"] for event in events)
    states = {state["Tick"]: state["Trains"] for state in lines(name + ".states.jsonl.gz")}
    edges = graph([(edge["FromNodeId"], edge["ToNodeId"], edge["Distance"]) for edge in rails["Snapshot"]["Connections"]])
    ids = {str(node["ConnectionDestination"]): node["NodeId"] for node in rails["Snapshot"]["Nodes"]}
    traction = {car["trainCarGuid"]: car["tractionForce"] for car in header["master"]["trainCars"]}
    trains: dict[str, types.SimpleNamespace] = {}

    def replace(sent: Json) -> None:
        train, train_id = load(sent, ids, traction), sent["Simulation"]["TrainUnitInstanceId"]
        manual.trim(train, edges)
        train.target, train.docking = train.nodes[0], train_id in trains and trains[train_id].docking
        trains[train_id] = train

    for sent in snapshot["Snapshots"]:
        replace(sent)
    compared = 0
    for update in updates:
        if "Snapshot" in update:
            replace(update["Snapshot"])
            continue
        for diff in update["Diffs"]:
            manual.apply_diff(trains[diff["TrainUnitInstanceId"]], edges, diff)
        for train in trains.values():
            manual.step(train, edges, header["master"]["motionParameters"])
        for want in states.get(update["ServerTick"], []):
            t = trains[want["TrainUnitInstanceId"]]
            got = {"CurrentSpeed": t.speed, "AccumulatedDistance": t.accumulated, "MasconLevel": t.mascon, "Cars": t.cars, "NodeIds": t.nodes}
            got |= {"ManualBranchSelectionIndex": t.branch_index, "DistanceToNextNode": t.distance, "TargetNodeId": t.target}
            assert got.items() <= want.items(), (name, update["ServerTick"], want, got)
            compared += 1
    assert compared
    print(name, "matches in", compared, "states of a train")


check_vectors()
check_chains()
for trace in TRACES:
    check_trace(trace)
