name: a track is laid in any world and lifted again, and is there after a rejoin
world: {rules: game}
bots:
  builder:
    - capture: {taken: "flatten(map(trains, .nodes))"}
    - capture: {free: "filter(rails.edges, .length > 30 and .length < 80 and .from not in taken)"}
    - expect: len(free) > 0
    # The new track runs beside an old one, to the back of its far end: the node whose id differs in the last bit.
    - capture: {start: "free[0].from", end: "bitxor(free[0].to, 1)"}
    - expect: none(rails.edges, .from == start and .to == end)
    - connect_rails: {from: start, to: end, supply: true}
    - disconnect
    - rejoin
    - expect: any(rails.edges, .from == start and .to == end)
    - disconnect_rails: {from: start, to: end}
    - eventually: none(rails.edges, .from == start and .to == end)
      within: 1s
  watcher:
    - wait: 3s
