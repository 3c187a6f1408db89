name: a driver takes the right-hand track at a junction
world:
  rules: game
  layout:
    points:   # [x, z] in metres
      start: [0, 0]
      fork: [100, 0]
      left: [250, 10]
      right: [250, -40]
    tracks:
      - [start, fork, left]
      - [fork, right]
    trains:
      - {from: start, to: fork, offset: 10, cars: [Loco, Wagon]}
bots:
  driver:
    - ride: {train: 0}
    # With no choice made, a train takes the straightest track.
    - branch: next
    - eventually: trains[0].branch_index == -1
      within: 1s
    - drive: forward
    - eventually: trains[0].node != points.fork
      within: 20s
    - expect: trains[0].node == points.right and trains[0].branch_index == 0
    # For a moment the first car is on the branch, and the last is not.
    - expect: trains[0].cars[0].front.to == points.right and trains[0].cars[1].rear.to == points.fork
    - eventually: trains[0].speed == 0 and trains[0].distance_to_next == 0
      within: 30s
