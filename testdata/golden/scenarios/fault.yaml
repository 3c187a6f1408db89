# Each fault that has no scenario of its own name is planted here, at tick 41.
name: one watches, one drives and one comes late
vars: {ticks: 80}
world: {preset: network, trains: 5}
allow_refusals: true
bots:
  watcher:
    - wait: ${ticks} ticks
  driver:
    - ride: {train: 0}
    - auto_run: off
    - drive: forward
    - at: 46
    - branch: next
    - drive: backward
    - at: 50
    - auto_run: {train: 1, enabled: true}
    - connect_rails: {from: 2, to: 6}
  latecomer:
    - disconnect
    - at: 58
    - rejoin
    - wait: 12 ticks
