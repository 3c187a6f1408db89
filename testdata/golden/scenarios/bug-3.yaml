bots:
  a: [at: 20, remove: {train: 0, car: 1}]
  b: [disconnect, at: 20, rejoin]
