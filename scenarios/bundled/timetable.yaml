name: a train runs its timetable, docks, and turns at the terminus
world:
  rules: game
  layout:
    points:
      depot: {at: [0, 0], station: true}
      crossing: [150, 0]
      # The train is 30 m long. Unless its tail is on a node when it turns, it crawls to the next one.
      platform: [270, 30]
      town: {at: [300, 30], station: true}
    tracks:
      - [depot, crossing, platform, town]
    trains:
      - {from: depot, to: crossing, offset: 20, cars: [Loco, Wagon, Wagon]}
bots:
  dispatcher:
    - timetable: {train: 0, stops: [crossing]}
      refused: not a station
    - timetable:
        train: 0
        stops:
          - {node: town, wait: 3s}
          - {node: depot.back, wait: 3s}
    - auto_run: {train: 0, enabled: true}
    - get_timetable: {train: 0}
      as: plan
    - expect: plan.auto_run and plan.stops == 2
    - eventually: trains[0].route.ready and trains[0].route.remaining > 200
      within: 1s
    - eventually: trains[0].route.arrived
      within: 1m
    - always: trains[0].node == points.town and trains[0].speed == 0
      for: 2s
    - eventually: trains[0].route.stop == 1 and trains[0].route.arrived
      within: 1m
    - expect: trains[0].position.x < 1
