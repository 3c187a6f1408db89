bots:
  a: [ride: {train: 0, car: 0}, wait: 1s, remove: {train: 0, car: 1}]
