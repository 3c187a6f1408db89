name: a driver starts a train
world: {preset: line, trains: 1, auto: false}
bots:
  driver:
    - ride: {train: 0}
    - drive: forward
    - eventually: trains[0].speed > 2
      within: 10s
    - drive: neutral
    - dismount
  watcher:
    - always: len(trains) == 1
      for: 100 ticks
    - expect: trains[0].speed >= 0
