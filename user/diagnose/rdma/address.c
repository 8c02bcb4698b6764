// SPDX-License-Identifier: GPL-2.0
/* rdma.address */
#include <arpa/inet.h>
#include <errno.h>
#include <string.h>

#include "diagnose/rdma/setting.h"
#include "diagnose/rdma/verb.h"

#define PKEY_PARTITION 0x7fff

static bool is_ipv4(const uint8_t *address)
{
	static const uint8_t prefix[12] = { [10] = 0xff, 0xff };

	return !memcmp(address, prefix, sizeof(prefix));
}

static bool is_link_local(const uint8_t *address)
{
	return address[0] == 0xfe && (address[1] & 0xc0) == 0x80;
}

/* Returns NULL for an address of zeroes. */
static const char *address_text(const uint8_t *address)
{
	char text[INET6_ADDRSTRLEN];

	if (!memcmp(address, &in6addr_any, sizeof(in6addr_any)))
		return NULL;
	inet_ntop(is_ipv4(address) ? AF_INET : AF_INET6, address + (is_ipv4(address) ? 12 : 0), text, sizeof(text));
	return scratch("%s", text);
}

static const struct gid *own_gid(const struct failed_verb *failed)
{
	array_for_each(gid, &failed->adapter->gids)
		if (gid->index == failed->verb->gid_index)
			return gid;
	return NULL;
}

static bool is_ethernet(const struct failed_verb *failed)
{
	return same_text(failed->adapter->port->link_layer, "Ethernet");
}

/* Returns the entry that reaches furthest: on Ethernet RoCE v2, and the peer's family if that is routable. */
static const struct gid *best_gid(const struct failed_verb *failed)
{
	const uint8_t *peer = failed->verb->peer;
	bool wants_ipv4 = is_ipv4(peer) || is_link_local(peer) || !address_text(peer);
	const struct gid *best = NULL;

	array_for_each(gid, &failed->adapter->gids) {
		if (!is_ethernet(failed))
			return gid;
		if (same_text(gid->type, "RoCE v2") && !is_link_local(gid->address) &&
		    (!best || (is_ipv4(gid->address) == wants_ipv4 && is_ipv4(best->address) != wants_ipv4)))
			best = gid;
	}
	return best;
}

static json_t *address_finding(const struct failed_verb *failed, const char *problem)
{
	json_t *finding = finding_add(failed->inquiry, CAUSE_RDMA_ADDRESS, failed->severity);

	finding_sign_text(finding, problem);
	finding_note(finding, "problem", json_text(problem));
	finding_note(finding, "peer", json_text(address_text(failed->verb->peer)));
	if (failed->adapter->port) {
		finding_note(finding, "port", json_count(failed->verb->port));
		finding_note_now(finding, "port_state", json_text(failed->adapter->port->state));
	}
	return finding;
}

static json_t *gid_finding(const struct failed_verb *failed, const char *problem, const char *text)
{
	const char *setting = rdma_setting_of(failed->event->site, SETTING_GID_INDEX);
	const struct gid *best = best_gid(failed), *own = own_gid(failed);
	json_t *finding = address_finding(failed, problem);

	finding_note(finding, "gid_index", json_count(failed->verb->gid_index));
	finding_note_now(finding, "gid", json_text(own ? address_text(own->address) : NULL));
	finding_say(finding, "It used GID index %u of %s port %u, %s.", failed->verb->gid_index, failed->device,
		    failed->verb->port, text);
	if (!best || best == own) {
		finding_fix(finding, NEEDS_ADMINISTRATOR, "Give the port's network device an IP address that can reach "
			    "the peer's, and use its GID index on every node. 'ibv_devinfo -v' lists them.");
		return finding;
	}
	finding_note_now(finding, "usable_gid_index", json_count(best->index));
	finding_fix(finding, NEEDS_NOBODY, "Use index %u, which holds %s%s now, on both sides: %s%u.", best->index,
		    address_text(best->address), best->netdev ? scratch(" of %s", best->netdev) : "",
		    setting ?: "set is_global, and grh.sgid_index to ", best->index);
	return finding;
}

static bool is_unreachable(uint32_t error)
{
	return error == ETIMEDOUT || error == EHOSTUNREACH || error == ENETUNREACH;
}

static json_t *explain_port(const struct failed_verb *failed)
{
	const struct rdma_port *port = failed->adapter->port;
	bool waits = port && port_waits_for_manager(port);
	json_t *finding = address_finding(failed, !port ? "no such port" : waits ? "no subnet manager" : "port down");

	finding_say(finding, "Port %u of %s %s.", failed->verb->port, failed->device,
		    port ? scratch("is %s now", port->state ?: "not active") : "does not exist");
	finding_fix(finding, port ? NEEDS_ADMINISTRATOR : NEEDS_NOBODY, "%s 'vmpin status' lists the ports.",
		    !port ? "Use a port that is active. They are counted from 1." :
		    waits ? "Start a subnet manager, such as opensm, or use another port." :
			    "Bring the link up, or use another port.");
	return finding;
}

static json_t *explain_route(const struct failed_verb *failed, bool has_route)
{
	const char *peer = address_text(failed->verb->peer);
	const struct gid *own = own_gid(failed);
	json_t *finding = address_finding(failed, has_route ? "no neighbour" : "no route");

	finding_say(finding, "%s %s%s.", has_route ? "No answer came from" : "There is no route to", peer ?: "the peer",
		    own && own->netdev ? scratch(" through %s, the network device of GID index %u", own->netdev,
						 own->index) : " through an RDMA device");
	finding_fix(finding, NEEDS_NOBODY, "Check that the peer is up, and that 'ip route get %s' names the network "
		    "device of an RDMA port. Both sides must use addresses of the same network.", peer ?: "ADDRESS");
	return finding;
}

static json_t *explain_source(const struct failed_verb *failed)
{
	const struct gid *own = own_gid(failed);
	const uint8_t *peer = failed->verb->peer;
	uint32_t error = failed->event->error;

	if (!failed->verb->is_global)
		return is_ethernet(failed) && error == EINVAL ?
		       gid_finding(failed, "no global route", "without is_global, which RoCE needs") : NULL;
	/* Any other errno shows that the entry was in use at the time. */
	if (!own && (error == ENODATA || error == EINVAL))
		return gid_finding(failed, "empty GID", "which is empty now");
	if (!own)
		return is_unreachable(error) ? explain_route(failed, error != ENETUNREACH) : NULL;
	if (!is_ethernet(failed))
		return NULL;
	if (is_ipv4(own->address) != is_ipv4(peer) && address_text(peer))
		return gid_finding(failed, "GID of another family", scratch("which holds %s, to reach %s. One is IPv4 "
				   "and the other is not", address_text(own->address), address_text(peer)));
	if (!is_unreachable(error))
		return NULL;
	if (is_link_local(own->address))
		return gid_finding(failed, "link-local GID", scratch("which holds the link-local address %s. That "
				   "reaches only the port's own link, where the peer was not found",
				   address_text(own->address)));
	return explain_route(failed, error != ENETUNREACH);
}

static json_t *explain_pkey(const struct failed_verb *failed)
{
	json_t *finding = address_finding(failed, "no partition key");

	finding_note(finding, "pkey_index", json_count(failed->verb->pkey_index));
	finding_say(finding, "Port %u of %s has no partition key at index %u now.", failed->verb->port,
		    failed->device, failed->verb->pkey_index);
	finding_fix(finding, NEEDS_NOBODY, "Use an index that /sys/class/infiniband/%s/ports/%u/pkeys has a key for. "
		    "The subnet manager gives a port its keys.", failed->device, failed->verb->port);
	return finding;
}

static json_t *explain_mtu(const struct failed_verb *failed, uint32_t asked)
{
	const char *setting = rdma_setting_of(failed->event->site, SETTING_MTU);
	json_t *finding = address_finding(failed, "MTU too large");
	uint32_t mtu = failed->adapter->attributes.mtu;

	finding_note(finding, "asked", json_count(asked));
	finding_note_now(finding, "active_mtu", json_count(mtu));
	finding_say(finding, "It asked for a path MTU of %u, and the port's is %u now.", asked, mtu);
	finding_fix(finding, NEEDS_NOBODY, "Use the port's: %s%u.", setting ?: "a path_mtu of ", mtu);
	return finding;
}

static json_t *explain_manager(const struct failed_verb *failed)
{
	uint32_t error = failed->event->error, event = failed->verb->command;
	const char *peer = address_text(failed->verb->peer);
	json_t *finding;

	if (failed->event->call == VMPIN_CALL_READ && (event == VMPIN_CM_REJECTED || error == ECONNREFUSED)) {
		finding = address_finding(failed, "rejected");
		finding_say(finding, "The peer%s%s rejected the connection.", peer ? " " : "", peer ?: "");
		finding_fix(finding, NEEDS_NOBODY, "Start the listener first, and check its address and port. If it was "
			    "listening, look at the peer's own errors.");
		return finding;
	}
	if (failed->event->call == VMPIN_CALL_READ && event == VMPIN_CM_ROUTE_ERROR) {
		finding = address_finding(failed, "no path");
		finding_say(finding, "The address was resolved, but no path to %s was given.", peer ?: "the peer");
		finding_fix(finding, NEEDS_ADMINISTRATOR, "On InfiniBand the subnet manager gives paths. Check that it "
			    "answers under the job's load, and that both ports are in one partition.");
		return finding;
	}
	if (error == ETIMEDOUT || error == EHOSTUNREACH || event == VMPIN_CM_UNREACHABLE)
		return explain_route(failed, true);
	return error == ENETUNREACH || error == ENODEV || error == EADDRNOTAVAIL ? explain_route(failed, false) : NULL;
}

json_t *explain_rdma_address(const struct failed_verb *failed)
{
	const struct vmpin_verb *verb = failed->verb;
	const struct adapter *adapter = failed->adapter;
	uint32_t error = failed->event->error, mtu = 128U << min64(verb->mtu, 8);
	bool has_address = verb->mask & VMPIN_QP_ADDRESS;
	json_t *finding;

	if (verb->name == VMPIN_VERB_RESOLVE || verb->name == VMPIN_VERB_CONNECT)
		return explain_manager(failed);
	if (!(verb->mask & (VMPIN_QP_ADDRESS | VMPIN_QP_PORT)) || error == EOPNOTSUPP || error == ENOMEM)
		return NULL;
	/* iWARP has no GIDs or partitions that a program chooses. */
	if (adapter->is_iwarp)
		return NULL;
	if (!adapter->port)
		return adapter->attributes.outcome == QUERY_DONE ? explain_port(failed) : NULL;
	/* A port that is down refuses nothing by itself, but it loses its addresses and its routes. */
	if (has_address && !same_text(adapter->port->state, "ACTIVE") && (is_unreachable(error) || error == ENODATA))
		return explain_port(failed);
	finding = has_address ? explain_source(failed) : NULL;
	if (finding || error != EINVAL)
		return finding;
	if ((verb->mask & VMPIN_QP_PKEY) && !(adapter->pkey.value & PKEY_PARTITION))
		return explain_pkey(failed);
	return (verb->mask & VMPIN_QP_MTU) && adapter->attributes.mtu && mtu > adapter->attributes.mtu ?
	       explain_mtu(failed, mtu) : NULL;
}
