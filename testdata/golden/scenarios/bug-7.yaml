bots:
  a: [auto_run: {train: 0, enabled: false}]
  b: [auto_run: {train: 0, enabled: true}]
