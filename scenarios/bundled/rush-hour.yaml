name: a mix of drivers and watchers, for load --scenario
description: In a swarm the roles are mixed by weight. In play, each has one bot.
world: {preset: loop, trains: 20, auto: false, rules: game}
bots:
  driver:
    weight: 1
    steps:
      - ride: any
      - repeat: forever
        steps:
          - drive: forward
          - wait: 3s
          - drive: neutral
          - wait: 2s
  watcher:
    weight: 4
    steps:
      - eventually: any(trains, .speed > 0)
        within: 1m
      - wait: 10s
