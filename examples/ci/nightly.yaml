# trainbot load --config examples/ci/nightly.yaml
#
# Without a url, this runs against the reference server. Add one here, or set TRAINBOT_URL.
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
