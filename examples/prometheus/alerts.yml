# Each rule takes the max by engine, so it holds whether one process of a cluster is scraped or all of them.
groups:
  - name: homeward
    rules:
      - alert: HomewardEngineDown
        expr: max by (engine) (homeward_engine_up) == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "Engine {{ $labels.engine }} does not answer."
      - alert: HomewardStoreFailing
        expr: max by (engine) (homeward_engine_store_failing) == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "Engine {{ $labels.engine }} cannot accept persistent messages; /healthz says why."
      - alert: HomewardMemoryShort
        expr: max by (engine) (homeward_memory_used_bytes / homeward_memory_limit_bytes) > 0.7
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Engine {{ $labels.engine }} will soon slow its producers; look for a growing queue."
      - alert: HomewardRouteDown
        expr: max by (engine, route) (homeward_route_up) == 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "The link from {{ $labels.engine }} to {{ $labels.route }} is down; homeward status says why."
      - alert: HomewardRequestsTimingOut
        expr: >-
          sum by (service) (max by (engine, service) (rate(homeward_request_timeouts_total[5m])))
          / sum by (service) (max by (engine, service) (rate(homeward_requests_total[5m]))) > 0.05
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Over 5% of the requests to {{ $labels.service }} go unanswered; homeward trace says why."
      - alert: HomewardServiceSlow
        expr: >-
          histogram_quantile(0.99, sum by (service, le)
          (max by (engine, service, le) (rate(homeward_request_duration_seconds_bucket[5m])))) > 2
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "One reply in a hundred from {{ $labels.service }} takes over 2 s."
      - alert: HomewardQueueUnread
        expr: >-
          max by (queue) (homeward_queue_depth{queue!~"[$].*"}) > 0
          and max by (queue) (homeward_queue_consumers) == 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.queue }} holds messages and has no consumer."
      - alert: HomewardUndelivered
        expr: max by (engine) (homeward_queue_depth{queue="$sys.undelivered"}) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Messages wait in $sys.undelivered on {{ $labels.engine }}."
