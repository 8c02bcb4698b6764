# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Source this in a guest: a Soft-RoCE device, rxe0, on a veth pair that goes nowhere.
# GID index 1 is its IPv4 address.

ip link add v0 type veth peer name v1
ip addr add 192.0.2.1/24 dev v0
ip link set v0 up
ip link set v1 up
modprobe -a rdma_rxe rdma_ucm
rdma link add rxe0 type rxe netdev v0
chmod 666 /dev/infiniband/*
ulimit -l unlimited
