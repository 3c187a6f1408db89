bots:
  a: [ride: {train: 0}, drive: backward]
  b: [ride: {train: 0}, drive: backward]
  c: [auto_run: {train: 0, enabled: false}, wait: 1s]
