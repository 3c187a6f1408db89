bots:
  a: [wait: 1s, connect_rails: {from: 0, to: 2}]
