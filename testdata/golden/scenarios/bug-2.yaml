bots:
  a: [place: {type: Loco, from: 12, to: 14, offset: 60}, ride: {train: 10}, drive: forward, wait: 8s]
