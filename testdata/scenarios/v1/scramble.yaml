name: bots race for seats, drive against each other, leave and come back
world: {preset: loop, trains: 2, auto: false}
bots:
  racer:
    count: 3
    steps:
      - ride: any
      - drive: forward
      - wait: 1s
      - disconnect
      - await: placed
        within: 5s
      - rejoin
      - drive: backward
      - wait: 1s
  builder:
    count: 2
    steps:
      - ride: any
      - at: 30
      - place: {type: Shunter, from: 4 * bot.index, to: 4 * bot.index + 2}
      - signal: placed
      - drive: forward
