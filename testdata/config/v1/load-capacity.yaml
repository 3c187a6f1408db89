find-capacity: true
max-bots: 2
step-bots: 1
step-duration: 200ms
threshold: errors:count<1
