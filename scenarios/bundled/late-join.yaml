name: bots that leave and rejoin a busy world verify it as well as one that stayed
world: {preset: network, trains: 12, rules: game}
bots:
  resident:
    - at: 1m
    - expect: bot.verified >= 300 and bot.resyncs == 0
  commuter:
    count: 3
    steps:
      - ride: any
      - repeat: 4
        steps:
          - wait: 3s
          - disconnect
          - wait: 5s
          - rejoin
          # The seat outlives the connection.
          - expect: bot.riding
          - capture: {before: bot.verified}
          - eventually: bot.verified >= before + 10
            within: 3s
