name: a driver borrows a train of any world, and drives it both ways
description: The train is left off auto-run.
world: {rules: game}
bots:
  driver:
    - eventually: any(trains, any(.cars, .powered))
      within: 5s
    - capture: {train: "find(trains, any(.cars, .powered)).id"}
    - ride: {train: train}
    - auto_run: off
    - command: addFuelToAllTrainCarsCommand
    - capture: {car: "trains[bot.train].cars[0].id"}
    # One of the two ways may be a dead end, so only the second has to move the train.
    - drive: forward
    - wait: 2s
    - drive: backward
    - eventually: any(trains[bot.train].cars, .id == car and not .forward) and trains[bot.train].speed > 1
      within: 1m
    - drive: neutral
    - dismount
