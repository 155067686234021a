# For "promtool test rules". In each test, process 1 earns the alert, and not too early.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  # Process 2 has room, and 3 has no limit.
  - interval: 1m
    input_series:
      - {series: 'pcmalloc_resident_bytes{service="shop",pid="1"}', values: 95+0x70}
      - {series: 'pcmalloc_limit_bytes{service="shop",pid="1"}', values: 100+0x70}
      - {series: 'pcmalloc_resident_bytes{service="shop",pid="2"}', values: 85+0x70}
      - {series: 'pcmalloc_limit_bytes{service="shop",pid="2"}', values: 100+0x70}
      - {series: 'pcmalloc_resident_bytes{service="shop",pid="3"}', values: 95+0x70}
      - {series: 'pcmalloc_limit_bytes{service="shop",pid="3"}', values: 0+0x70}
    alert_rule_test:
      - {eval_time: 4m, alertname: PcmallocNearLimit}
      - eval_time: 6m
        alertname: PcmallocNearLimit
        exp_alerts:
          - exp_labels: {severity: critical, service: shop, pid: 1}
            exp_annotations:
              summary: The heap of shop is at 95% of its limit.
              action: pcmalloc stats 1

  # Process 2 fills a cache in its first hour, and 3 has a burst.
  - interval: 1m
    input_series:
      - {series: 'pcmalloc_allocated_bytes{service="shop",pid="1"}', values: 0+1048576x240}
      - {series: 'pcmalloc_allocated_bytes{service="shop",pid="2"}', values: 0+10485760x60 629145600+0x180}
      - {series: 'pcmalloc_allocated_bytes{service="shop",pid="3"}', values: 0+0x170 0+20971520x30 0+0x40}
    alert_rule_test:
      - {eval_time: 2h, alertname: PcmallocHeapGrowing}
      - eval_time: 230m
        alertname: PcmallocHeapGrowing
        exp_alerts:
          - exp_labels: {severity: warning, service: shop, pid: 1}
            exp_annotations:
              summary: The heap of shop grows by 60MiB an hour.
              action: pcmalloc profile 1 --growth

  # Process 2 is large, and 3 is small.
  - interval: 1m
    input_series:
      - {series: 'pcmalloc_fragmented_bytes{service="shop",pid="1"}', values: 209715200+0x70}
      - {series: 'pcmalloc_process_rss_bytes{service="shop",pid="1"}', values: 419430400+0x70}
      - {series: 'pcmalloc_fragmented_bytes{service="shop",pid="2"}', values: 209715200+0x70}
      - {series: 'pcmalloc_process_rss_bytes{service="shop",pid="2"}', values: 4194304000+0x70}
      - {series: 'pcmalloc_fragmented_bytes{service="shop",pid="3"}', values: 20971520+0x70}
      - {series: 'pcmalloc_process_rss_bytes{service="shop",pid="3"}', values: 41943040+0x70}
    alert_rule_test:
      - {eval_time: 50m, alertname: PcmallocFragmented}
      - eval_time: 65m
        alertname: PcmallocFragmented
        exp_alerts:
          - exp_labels: {severity: warning, service: shop, pid: 1}
            exp_annotations:
              summary: Live blocks of shop pin 200MiB of free memory.
              action: pcmalloc stats 1 --classes

  # Process 2 is large.
  - interval: 1m
    input_series:
      - {series: 'pcmalloc_dirty_bytes{service="shop",pid="1"}', values: 104857600+0x70}
      - {series: 'pcmalloc_lazy_held_bytes{service="shop",pid="1"}', values: 104857600+0x70}
      - {series: 'pcmalloc_process_rss_bytes{service="shop",pid="1"}', values: 419430400+0x70}
      - {series: 'pcmalloc_dirty_bytes{service="shop",pid="2"}', values: 104857600+0x70}
      - {series: 'pcmalloc_lazy_held_bytes{service="shop",pid="2"}', values: 104857600+0x70}
      - {series: 'pcmalloc_process_rss_bytes{service="shop",pid="2"}', values: 4194304000+0x70}
    alert_rule_test:
      - {eval_time: 50m, alertname: PcmallocFreePagesKept}
      - eval_time: 65m
        alertname: PcmallocFreePagesKept
        exp_alerts:
          - exp_labels: {severity: info, service: shop, pid: 1}
            exp_annotations:
              summary: The heap of shop keeps 200MiB of free pages.
              action: pcmalloc stats 1

  # Process 2 waited often, but long ago.
  - interval: 1m
    input_series:
      - {series: 'pcmalloc_bin_lock_collided_total{service="shop",pid="1"}', values: 0+600000x30}
      - {series: 'pcmalloc_page_lock_collided_total{service="shop",pid="1"}', values: 0+600000x30}
      - {series: 'pcmalloc_directory_lock_collided_total{service="shop",pid="1"}', values: 0+600000x30}
      - {series: 'pcmalloc_bin_lock_collided_total{service="shop",pid="2"}', values: 900000000+60x30}
      - {series: 'pcmalloc_page_lock_collided_total{service="shop",pid="2"}', values: 900000000+60x30}
      - {series: 'pcmalloc_directory_lock_collided_total{service="shop",pid="2"}', values: 900000000+60x30}
    alert_rule_test:
      - {eval_time: 10m, alertname: PcmallocLockWaits}
      - eval_time: 25m
        alertname: PcmallocLockWaits
        exp_alerts:
          - exp_labels: {severity: warning, service: shop, pid: 1}
            exp_annotations:
              summary: Threads of shop wait for locks 30k times a second.
              action: pcmalloc profile 1 --churn

  # Two workers make one alert.
  - interval: 1m
    input_series:
      - {series: 'pcmalloc_mode_info{service="shop",pid="1",mode="fallback"}', values: 1+0x70}
      - {series: 'pcmalloc_mode_info{service="shop",pid="2",mode="fallback"}', values: 1+0x70}
      - {series: 'pcmalloc_mode_info{service="other",pid="3",mode="rseq-cid"}', values: 1+0x70}
    alert_rule_test:
      - {eval_time: 10m, alertname: PcmallocFallbackMode}
      - eval_time: 20m
        alertname: PcmallocFallbackMode
        exp_alerts:
          - exp_labels: {severity: info, service: shop}
            exp_annotations:
              summary: Each malloc and free of shop takes a lock.
              action: pcmalloc doctor

  # Process 2 goes on guarding, and 3 is idle.
  - interval: 1m
    input_series:
      - {series: 'pcmalloc_guard_guarded_total{service="shop",pid="1"}', values: 0+9x10 90+0x30}
      - {series: 'pcmalloc_guard_site_full_total{service="shop",pid="1"}', values: 0+9x40}
      - {series: 'pcmalloc_guard_pool_full_total{service="shop",pid="1"}', values: 0+0x40}
      - {series: 'pcmalloc_guard_refused_total{service="shop",pid="1"}', values: 0+0x40}
      - {series: 'pcmalloc_guard_guarded_total{service="shop",pid="2"}', values: 0+9x40}
      - {series: 'pcmalloc_guard_site_full_total{service="shop",pid="2"}', values: 0+9x40}
      - {series: 'pcmalloc_guard_pool_full_total{service="shop",pid="2"}', values: 0+0x40}
      - {series: 'pcmalloc_guard_refused_total{service="shop",pid="2"}', values: 0+0x40}
      - {series: 'pcmalloc_guard_guarded_total{service="shop",pid="3"}', values: 9+0x40}
      - {series: 'pcmalloc_guard_site_full_total{service="shop",pid="3"}', values: 9+0x40}
      - {series: 'pcmalloc_guard_pool_full_total{service="shop",pid="3"}', values: 0+0x40}
      - {series: 'pcmalloc_guard_refused_total{service="shop",pid="3"}', values: 0+0x40}
    alert_rule_test:
      - {eval_time: 20m, alertname: PcmallocGuardingStalled}
      - eval_time: 30m
        alertname: PcmallocGuardingStalled
        exp_alerts:
          - exp_labels: {severity: info, service: shop, pid: 1}
            exp_annotations:
              summary: No block of shop has been guarded for 15 minutes.
              action: pcmalloc stats 1

  # One file is still being written, and one is of another program.
  - interval: 1m
    input_series:
      - {series: 'node_textfile_mtime_seconds{file="/x/pcmalloc-shop.prom"}', values: 0+0x10}
      - {series: 'node_textfile_mtime_seconds{file="/x/pcmalloc-other.prom"}', values: 0+60x10}
      - {series: 'node_textfile_mtime_seconds{file="/x/apt.prom"}', values: 0+0x10}
    alert_rule_test:
      - {eval_time: 4m, alertname: PcmallocMetricsStale}
      - eval_time: 7m
        alertname: PcmallocMetricsStale
        exp_alerts:
          - exp_labels: {severity: warning, file: /x/pcmalloc-shop.prom}
            exp_annotations:
              summary: Nothing has written /x/pcmalloc-shop.prom for five minutes.
              action: systemctl status 'pcmalloc-metrics@*'
