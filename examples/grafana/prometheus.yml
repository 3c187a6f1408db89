# Scrapes a run that was started with --metrics-addr :9100 on the same machine.
scrape_configs:
  - job_name: trainbot
    scrape_interval: 5s
    static_configs:
      - targets: ["127.0.0.1:9100"]
