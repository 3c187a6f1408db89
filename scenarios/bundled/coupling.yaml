name: cars are coupled into a train, which is then split
world: {preset: line, trains: 0, auto: false, rules: game}
bots:
  shunter:
    - place: {type: Loco, from: 0, to: 2, offset: 100, supply: true}
      as: freight
    - repeat: 3
      steps:
        - attach: {train: freight, type: Wagon, end: tail}
    - attach: {train: freight, type: Shunter, end: head, supply: true}
    - expect: map(trains[0].cars, .type) == ["Shunter", "Loco", "Wagon", "Wagon", "Wagon"]
    # Taking a car out of the middle leaves two trains.
    - remove: {train: freight, car: 2}
    - expect: map(trains, len(.cars)) == [2, 2]
    - signal: split
  driver:
    - await: split
      within: 5s
    - ride: {train: 0}
    - drive: forward
    - eventually: trains[0].speed > 5
      within: 10s
    - expect: trains[1].speed == 0
