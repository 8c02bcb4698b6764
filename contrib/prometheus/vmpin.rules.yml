# SPDX-License-Identifier: GPL-2.0
# Alerts on the metrics of "vmpin status --format prometheus". List this file under rule_files.
groups:
  - name: vmpin
    rules:
      - alert: VmpinBlind
        expr: vmpin_module_loaded == 0 or vmpin_probe_failed == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "vmpin's module or one of its probes is off: see 'vmpin status'"
      - alert: VmpinLosesFailures
        expr: increase(vmpin_events_lost_total[1h]) > 0
        labels: {severity: info}
        annotations:
          summary: "vmpin had no room for some failures: see evidence_mib"
      - alert: VmpinOrphanedPins
        expr: vmpin_orphaned_bytes > 16 * 1024 * 1024
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Memory is pinned for processes that have gone: 'vmpin check' says who keeps it"
      - alert: VmpinStalePinsGrow
        expr: vmpin_stale_bytes > 1024 * 1024 * 1024 and delta(vmpin_stale_bytes[15m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Freed buffers stay pinned: 'vmpin check' names the line"
      - alert: VmpinUnexplainedPins
        expr: vmpin_kernel_pinned_bytes - vmpin_pinned_bytes > 1024 * 1024 * 1024
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "The kernel counts pins that vmpin did not see: see 'vmpin pins --by user'"
      - alert: VmpinFailures
        expr: increase(vmpin_failures_total[15m]) > 0
        labels: {severity: info}
        annotations:
          summary: "Jobs failed with {{ $labels.cause }}: see 'vmpin why --since 15m'"
      - alert: RdmaPortWaitsForManager
        expr: vmpin_rdma_port_waits_for_manager == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.device }} port {{ $labels.port }} waits for a subnet manager"
