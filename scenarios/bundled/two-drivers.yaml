name: the votes of two drivers on one train are summed
world: {preset: line, trains: 1, auto: false, rules: game}
bots:
  first:
    - ride: {train: 0}
    - signal: seated
    - drive: forward
    - eventually: trains[0].speed > 5
      within: 10s
    - signal: rolling
    - await: done
      within: 30s
  second:
    - await: seated
      within: 15s
    - ride: {train: 0}
    - expect: bot.seat == 1
    - signal: full
    - await: rolling
      within: 15s
    # One for and one against leaves the lever in neutral.
    - drive: backward
    - eventually: trains[0].mascon == 0
      within: 1s
    - always: trains[0].mascon == 0 and trains[0].speed > 0
      for: 6s
    - drive: neutral
    - eventually: trains[0].mascon > 0
      within: 1s
    - signal: done
  third:
    - await: full
      within: 15s
    - ride: {train: 0}
      refused: no seat
