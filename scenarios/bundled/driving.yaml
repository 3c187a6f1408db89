name: a driver starts a train, brakes, and backs up
vars:
  target: 8   # m/s; try --var target=15
world: {preset: line, trains: 1, auto: false, rules: game}
bots:
  driver:
    - ride: {train: 0}
    - capture: {start: "trains[0].position.x"}
    - drive: forward
    - eventually: trains[0].speed > target
      within: 20s
    # Pushing against the motion brakes. Once the train stands, it turns round.
    - drive: backward
    - eventually: not trains[0].cars[-1].forward
      within: 20s
    - eventually: trains[0].position.x < start - 30
      within: 30s
    - drive: neutral
    - dismount
  watcher:
    - always: len(trains) == 1 and trains[0].speed >= 0
      for: 10s
