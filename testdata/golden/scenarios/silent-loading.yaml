# The server would hold back the request of fault.yaml's driver until the run has ended.
world: {preset: network, trains: 5}
bots:
  watcher: {count: 2, steps: [wait: 80 ticks]}
