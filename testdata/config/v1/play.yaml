scenarios: [driving, junction]
start-timeout: 1m
realtime: no
--skip-event: gear:0:1
json: summary.json
