bots:
  a: [remove: {train: 0, car: 0}]
  b: [remove: {train: 0, car: 1}]
