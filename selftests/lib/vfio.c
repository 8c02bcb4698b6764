// SPDX-License-Identifier: GPL-2.0
/* VFIO and iommufd on QEMU's edu device, which copies between memory and a buffer of its own. */
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/pci_regs.h>
#include <linux/vfio.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "lib/command.h"
#include "lib/file.h"
#include "lib/must.h"
#include "lib/node.h"
#include "lib/owner.h"
#include "lib/process.h"

#define EDU_SLOT "0000:00:10.0"
#define EDU_FOLDER "/sys/bus/pci/devices/" EDU_SLOT

enum edu_register { EDU_FROM = 0x80, EDU_TO = 0x88, EDU_COUNT = 0x90, EDU_COMMAND = 0x98 };
enum edu_command { EDU_RUNNING = 1, EDU_TO_MEMORY = 2 };
#define EDU_BUFFER 0x40000

static const char *group_path(void)
{
	const char *group = realpath(EDU_FOLDER "/iommu_group", NULL);

	must(group);
	return text_of("/dev/vfio%s", strrchr(group, '/'));
}

static bool edu_prepare(void)
{
	if (!node_is_disposable() || geteuid() || access(EDU_FOLDER "/iommu_group", F_OK) ||
	    strcmp(file_read(EDU_FOLDER "/device"), "0x11e8\n") != 0)
		return false;
	if (!module_is_loaded("vfio_iommu_type1"))
		must(!run_command("modprobe", "vfio_iommu_type1")->status);
	file_write("/sys/module/vfio_iommu_type1/parameters/allow_unsafe_interrupts", "1");
	if (!module_is_loaded("vfio_pci"))
		must(!run_command("modprobe", "vfio-pci", "ids=1234:11e8")->status);
	must(!chmod("/dev/vfio/vfio", 0666) && !chmod(group_path(), 0666));
	return true;
}

static bool iommufd_prepare(void)
{
	if (!edu_prepare() || run_command("modprobe", "iommufd")->status)
		return false;
	file_write("/sys/module/iommufd/parameters/allow_unsafe_interrupts", "1");
	must(!chmod("/dev/iommu", 0666));
	return true;
}

static int container, group;
static int edu_device(void);

/* The group has one user at a time, and this process stays that user until it ends. */
static void open_container(const struct owner *owner)
{
	if (container)
		return;
	container = open(owner == &iommufd_owner ? "/dev/iommu" : "/dev/vfio/vfio",
			 O_RDWR | O_CLOEXEC);
	group = open(group_path(), O_RDWR | O_CLOEXEC);
	must(container > 0 && group > 0 && !ioctl(group, VFIO_GROUP_SET_CONTAINER, &container));
	must(!ioctl(container, VFIO_SET_IOMMU, VFIO_TYPE1v2_IOMMU));
	/* It pins nothing until a device is open. */
	if (owner == &iommufd_owner)
		edu_device();
}

static int edu_pin(struct held *held)
{
	static unsigned long next = MIB;
	const struct vfio_iommu_type1_dma_map map = {
		.argsz = sizeof(map),
		.flags = VFIO_DMA_MAP_FLAG_READ | VFIO_DMA_MAP_FLAG_WRITE,
		.vaddr = (uintptr_t)held->start,
		.iova = next,
		.size = held->length,
	};

	open_container(held->owner);
	if (ioctl(container, VFIO_IOMMU_MAP_DMA, &map))
		return errno;
	held->device_address = next;
	next += held->length;
	return 0;
}

static void edu_release(struct held *held)
{
	struct vfio_iommu_type1_dma_unmap unmap = {
		.argsz = sizeof(unmap), .iova = held->device_address, .size = held->length,
	};

	must(!ioctl(container, VFIO_IOMMU_UNMAP_DMA, &unmap) && unmap.size == held->length);
}

static off_t region_offset(int device, unsigned int index)
{
	struct vfio_region_info region = { .argsz = sizeof(region), .index = index };

	must(!ioctl(device, VFIO_DEVICE_GET_REGION_INFO, &region));
	return (off_t)region.offset;
}

static int edu_device(void)
{
	const uint16_t enable = htole16(PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER);
	static int device;

	if (device)
		return device;
	device = ioctl(group, VFIO_GROUP_GET_DEVICE_FD, EDU_SLOT);
	must(device > 0);
	must(pwrite(device, &enable, sizeof(enable),
		    region_offset(device, VFIO_PCI_CONFIG_REGION_INDEX) + PCI_COMMAND) > 0);
	return device;
}

static void edu_write(enum edu_register which, uint32_t value)
{
	off_t base = region_offset(edu_device(), VFIO_PCI_BAR0_REGION_INDEX);

	value = htole32(value);
	must(pwrite(edu_device(), &value, sizeof(value), base + which) > 0);
}

static void edu_copy(uint32_t from, uint32_t to, uint32_t count, uint32_t direction)
{
	off_t base = region_offset(edu_device(), VFIO_PCI_BAR0_REGION_INDEX);
	uint32_t command;

	edu_write(EDU_FROM, from);
	edu_write(EDU_TO, to);
	edu_write(EDU_COUNT, count);
	edu_write(EDU_COMMAND, EDU_RUNNING | direction);
	do {
		usleep(10000);
		must(pread(edu_device(), &command, sizeof(command), base + EDU_COMMAND) > 0);
	} while (le32toh(command) & EDU_RUNNING);
}

static void edu_deliver(const struct held *held, size_t offset, const char *text)
{
	size_t size = strlen(text) + 1;
	struct held *source = must_pin(held->owner, memcpy(map_pages(1), text, size), PAGE_BYTES);

	edu_copy(source->device_address, EDU_BUFFER, size, 0);
	edu_copy(EDU_BUFFER, held->device_address + offset, size, EDU_TO_MEMORY);
	release_pin(source);
}

const struct owner vfio_owner = {
	.name = "vfio",
	.whole_pages = true,
	.prepare = edu_prepare,
	.pin = edu_pin,
	.release = edu_release,
	.deliver = edu_deliver,
};

const struct owner iommufd_owner = {
	.name = "iommufd",
	.whole_pages = true,
	.prepare = iommufd_prepare,
	.pin = edu_pin,
	.release = edu_release,
	.deliver = edu_deliver,
};
