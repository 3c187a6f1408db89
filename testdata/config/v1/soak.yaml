scenario: driving
var: {target: 2}
bots: 1
duration: 300ms
audit: 0
fault:
  - speed@5000
