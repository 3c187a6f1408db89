duration: 200ms
max-findings: 1
jobs: 1
trains: 2
nodes: 50
out: found
