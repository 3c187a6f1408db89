bots:
  a: [ride: {train: 0}, branch: next]
  b: [ride: {train: 0}, branch: next]
  c: [auto_run: {train: 0, enabled: false}]
