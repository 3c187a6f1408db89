name: a bot builds a loop with two stations, and runs a train on it
description: >-
  It works by requests alone, so it gives an empty world of the game a train to verify. There, pass the mod folder with
  --train-data, name a locomotive as long as a station with --var car=NAME, and set y to the height of the ground.
vars:
  station: TrainStation   # each is a name, a guid or a type in the master data
  pier: TrainRail
  tool: rail
  car: Loco
  y: 0
world: {preset: empty, rules: game}
bots:
  builder:
    - unlock: ["${station}", "${pier}", "${tool}", "${car}"]

    # With supply, the bot gives itself what each step costs, and fuels the locomotive.
    - place_block: {type: "${station}", at: [0, "${y}", 0], facing: north, supply: true}
      as: south
    - place_block: {type: "${station}", at: [0, "${y}", 60], facing: north, supply: true}
      as: north
    - connect_rails: {from: south.exit, to: north.entry, tool: "${tool}", supply: true}
    # The way back runs south. A track arrives at a pier's back, so these face north too.
    - pier: {from: north.exit, at: [50, "${y}", 80], facing: north, type: "${pier}", tool: "${tool}", supply: true}
      as: turn
    - pier: {from: turn, at: [50, "${y}", 0], facing: north, type: "${pier}", tool: "${tool}", supply: true}
      as: home
    - connect_rails: {from: home, to: south.entry, tool: "${tool}", supply: true}

    - place: {type: "${car}", from: south.entry, to: south.exit, supply: true}
      as: train
    - timetable: {train: train, stops: [north.exit, south.exit]}
    - auto_run: {train: train, enabled: true}

    - eventually: any(trains, .id == train and .node == north.exit and .distance_to_next == 0 and .speed == 0)
      within: 2m
    - eventually: any(trains, .id == train and .node == home)
      within: 2m
    - eventually: any(trains, .id == train and .node == south.exit and .distance_to_next == 0 and .speed == 0)
      within: 2m
