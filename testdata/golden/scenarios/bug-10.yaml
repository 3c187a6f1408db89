bots:
  a: [place: {type: Loco, from: 12, to: 14, offset: 60}, at: 9, attach: {train: 10, type: Wagon, end: head}]
  b: [at: 9, ride: {train: 10}]
