name: a server that misreports a lever is caught, and the bots recover
world:
  rules: game
  preset: loop
  trains: 3
  faults: [mascon@41]
# The fault shows at the next real hash, which covers tick 44.
expect_incident: {kind: mismatch, tick: 44, field: mascon}
bots:
  watcher:
    count: 2
    steps:
      - eventually: bot.resyncs == 1
        within: 10s
      - capture: {before: bot.verified}
      - wait: 5s
      - expect: bot.verified > before and bot.resyncs == 1
