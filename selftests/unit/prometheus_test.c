// SPDX-License-Identifier: GPL-2.0
/* The metrics of nodes that a guest cannot be. */
#include "output/prometheus.h"

#include "lib/harness.h"

static bool has_line(const struct node *node, const char *line)
{
	size_t size;
	char *text;
	FILE *stream = open_memstream(&text, &size);
	bool found;

	prometheus_print(node, stream);
	fclose(stream);
	found = strstr(text, scratch("\n%s", line));
	free(text);
	return found;
}

TEST(a_port_waits_for_its_subnet_manager)
{
	struct rdma_port ports[] = {
		{ "mlx5_0", 1, "INIT", "LinkUp", "InfiniBand" },
		{ "mlx5_0", 2, "ACTIVE", "LinkUp", "InfiniBand" },
		{ "mlx5_1", 1, "INIT", "LinkUp", "Ethernet" },
		{ "mlx5_2", 1, "DOWN", "Polling", "InfiniBand" },
	};
	const struct node node = { .ports = { .items = ports, .count = ARRAY_SIZE(ports) } };
	static const char *const lines[] = {
		"vmpin_rdma_port_waits_for_manager{device=\"mlx5_0\",port=\"1\"} 1\n",
		"vmpin_rdma_port_waits_for_manager{device=\"mlx5_0\",port=\"2\"} 0\n",
		"vmpin_rdma_port_waits_for_manager{device=\"mlx5_1\",port=\"1\"} 0\n",
		"vmpin_rdma_port_waits_for_manager{device=\"mlx5_2\",port=\"1\"} 0\n",
		"vmpin_rdma_port_active{device=\"mlx5_0\",port=\"1\"} 0\n",
		"vmpin_rdma_port_active{device=\"mlx5_0\",port=\"2\"} 1\n",
	};

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		EXPECT_STREQ(lines[i], has_line(&node, lines[i]) ? lines[i] : "");
}

TEST(a_device_name_stays_inside_its_label)
{
	struct rdma_port port = { .device = "a\"} 1\nup\\\033\xff", .number = 1 };
	const struct node node = { .ports = { .items = &port, .count = 1 } };
	const char *label = "a\\\"} 1\\\\x0aup\\\\\\\\x1b\\\\xff";

	EXPECT_TRUE(has_line(&node, scratch("vmpin_rdma_port_active{device=\"%s\",port=\"1\"} 0\n",
					    label)));
	EXPECT_FALSE(has_line(&node, "up"));
}

TEST(an_unknown_is_absent_and_not_zero)
{
	const struct node node = { .overcommit_memory = known(0) };

	EXPECT_TRUE(has_line(&node, "vmpin_module_loaded 0\n"));
	EXPECT_TRUE(has_line(&node, "vmpin_overcommit_memory 0\n"));
	EXPECT_FALSE(has_line(&node, "vmpin_ptrace_scope"));
	EXPECT_FALSE(has_line(&node, "vmpin_events"));
}

TEST_HARNESS_MAIN
