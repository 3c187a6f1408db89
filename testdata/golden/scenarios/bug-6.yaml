bots:
  a: [ride: {train: 0}, wait: 1s, command: trainAutoRun off]
