# yaml-language-server: $schema=load.schema.json
bots: 2
ticks: 12
Spawn_Rate: 50.5
seed: 7
name-prefix: nightly
churn: 1m30s
audit: 20s
actions: yes
storm-at: [1h, 2h]
threshold:
  - tick_gap:p(99)<25s
  - errors:count<100
abort-on-fail: on
gap-window: 30
on-desync: stop
replicas: each
stall-after: 1m
join-timeout: 30s
max-outage: 2m
request-timeout: 40s
header: {X-Team: red}
net: share=50%,latency=1ms
trains: 3
world: loop
tps: 200
hash: FNV
out: reports\load
record: reports/whole.tbrec
label:
  build: 1.10
