# trainbot load ws://game:8080 --config examples/ci/nightly.yaml
#
# Give the URL as the argument, or here. With neither, this runs against the reference server.
# url: ws://game:8080
bots: 200
spawn-rate: 50
duration: 2m
scenario: rush-hour
threshold:
  - tick_gap:p(99)<250ms
  - coverage:rate>0.99
label:
  suite: nightly
