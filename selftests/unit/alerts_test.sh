#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The alert rules, as Prometheus reads them.
# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

RULES=${VMPIN_SOURCE:-}/contrib/prometheus/vmpin.rules.yml

test_every_metric_is_one_that_vmpin_prints() {
	local name

	[[ -e $RULES ]] || skip "needs the checkout"
	grep -o 'vmpin_[a-z_]*' "$RULES" | sort -u >names
	(($(wc -l <names) > 5))
	while read -r name; do
		expect_text "$VMPIN_SOURCE/user/output/prometheus.c" "(to, \"${name#vmpin_}\","
	done <names
}

test_they_fire_for_a_lasting_orphan_and_a_new_failure() {
	require_slow
	require_command promtool
	promtool check rules "$RULES"
	cat >cases.yml <<-EOF
		rule_files: [$RULES]
		tests:
		  - interval: 1m
		    input_series:
		      - {series: 'vmpin_orphaned_bytes{instance="lasting"}', values: 300000000x30}
		      - {series: 'vmpin_orphaned_bytes{instance="passing"}', values: 0x20 300000000x10}
		      - {series: 'vmpin_failures_total{cause="new"}', values: 0x20 1x10}
		      - {series: 'vmpin_failures_total{cause="old"}', values: 9x30}
		      - {series: 'vmpin_failures_total{cause="reloaded"}', values: 9x20 0x10}
		      - {series: 'vmpin_failures_total{cause="new_after_reload"}', values: 9x20 0x3 1x6}
		    promql_expr_test:
		      - expr: count by (instance, cause) (ALERTS{alertstate="firing"})
		        eval_time: 30m
		        exp_samples:
		          - {labels: '{instance="lasting"}', value: 1}
		          - {labels: '{cause="new"}', value: 1}
		          - {labels: '{cause="new_after_reload"}', value: 1}
	EOF
	promtool test rules cases.yml
}

tap_main "$@"
