name: track is lifted and laid while a train is under way
world:
  rules: game
  layout:
    points:
      west: {at: [0, 0], station: true}
      fork: [200, 0]
      main: [350, 0]
      detour: [350, 90]
      merge: [500, 0]
      east: {at: [650, 0], station: true}
    tracks:
      - [west, fork, main, merge, east]
      - [detour, merge]
    trains:
      - {from: west, to: fork, offset: 5, cars: [Loco, Wagon], stops: [{node: east, wait: 1m}]}
bots:
  builder:
    - eventually: trains[0].route.ready and points.main in trains[0].route.nodes
      within: 1s
    - disconnect_rails: {from: west, to: fork}
      refused: train on it
    - connect_rails: {from: fork, to: detour, supply: true}
    - disconnect_rails: {from: fork, to: main}
    - expect: none(rails.edges, .from == points.fork and .to == points.main)
  passenger:
    - ride: {train: 0, car: 1}
    - eventually: trains[0].route.ready and points.detour in trains[0].route.nodes
      within: 2s
    - eventually: trains[0].node == points.detour
      within: 30s
    - eventually: trains[0].route.arrived
      within: 1m
