# Prometheus rules for the metrics of pcmalloc-metrics@.service. They are slower and coarser than
# the findings of "pcmalloc stats", which the reader of an alert is sent to.
groups:
  - name: pcmalloc
    rules:
      - alert: PcmallocNearLimit
        expr: pcmalloc_resident_bytes / (pcmalloc_limit_bytes > 0) > 0.9
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The heap of {{ $labels.service }} is at {{ $value | humanizePercentage }} of its limit.
          action: pcmalloc stats {{ $labels.pid }}

      # It compares each hour's lowest point, which a burst or a cache that is full does not raise.
      - alert: PcmallocHeapGrowing
        expr: |
          min_over_time(pcmalloc_allocated_bytes[1h]) - min_over_time(pcmalloc_allocated_bytes[1h] offset 1h) > 32 * 2^20
          and min_over_time(pcmalloc_allocated_bytes[1h] offset 1h) - min_over_time(pcmalloc_allocated_bytes[1h] offset 2h) > 32 * 2^20
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The heap of {{ $labels.service }} grows by {{ $value | humanize1024 }}B an hour.
          action: pcmalloc profile {{ $labels.pid }} --growth

      - alert: PcmallocFragmented
        expr: pcmalloc_fragmented_bytes > 128 * 2^20 and pcmalloc_fragmented_bytes > 0.3 * pcmalloc_process_rss_bytes
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Live blocks of {{ $labels.service }} pin {{ $value | humanize1024 }}B of free memory.
          action: pcmalloc stats {{ $labels.pid }} --classes

      - alert: PcmallocFreePagesKept
        expr: |
          pcmalloc_dirty_bytes + pcmalloc_lazy_held_bytes > 128 * 2^20
          and pcmalloc_dirty_bytes + pcmalloc_lazy_held_bytes > 0.3 * pcmalloc_process_rss_bytes
        for: 1h
        labels: {severity: info}
        annotations:
          summary: The heap of {{ $labels.service }} keeps {{ $value | humanize1024 }}B of free pages.
          action: pcmalloc stats {{ $labels.pid }}

      - alert: PcmallocLockWaits
        expr: |
          rate(pcmalloc_bin_lock_collided_total[5m]) + rate(pcmalloc_page_lock_collided_total[5m])
          + rate(pcmalloc_directory_lock_collided_total[5m]) > 20000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Threads of {{ $labels.service }} wait for locks {{ $value | humanize }} times a second.
          action: pcmalloc profile {{ $labels.pid }} --churn

      - alert: PcmallocFallbackMode
        expr: count without (pid, name, mode) (pcmalloc_mode_info{mode="fallback"})
        for: 15m
        labels: {severity: info}
        annotations:
          summary: Each malloc and free of {{ $labels.service }} takes a lock.
          action: pcmalloc doctor

      - alert: PcmallocGuardingStalled
        expr: |
          increase(pcmalloc_guard_guarded_total[15m]) == 0
          and increase(pcmalloc_guard_pool_full_total[15m]) + increase(pcmalloc_guard_site_full_total[15m])
          + increase(pcmalloc_guard_refused_total[15m]) > 0
        labels: {severity: info}
        annotations:
          summary: No block of {{ $labels.service }} has been guarded for 15 minutes.
          action: pcmalloc stats {{ $labels.pid }}

      - alert: PcmallocMetricsStale
        expr: time() - node_textfile_mtime_seconds{file=~"(.*/)?pcmalloc-[^/]*"} > 300
        labels: {severity: warning}
        annotations:
          summary: Nothing has written {{ $labels.file }} for five minutes.
          action: systemctl status 'pcmalloc-metrics@*'
