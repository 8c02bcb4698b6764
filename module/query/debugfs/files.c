// SPDX-License-Identifier: GPL-2.0
/* Serve the files in debugfs. seq_file could not resume in the middle of a process. */
#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "query/debugfs/files.h"

struct entry {
	const char *name;
	int (*fill)(struct vmpin_listing *listing);
	bool of_selected;		/* describes the process last written to "pid" */
};

static const struct entry entries[] = {
	{ "status", vmpin_list_status },
	{ "processes", vmpin_list_processes },
	{ "pins", vmpin_list_pins },
	{ "events", vmpin_list_events },
	{ "maps", vmpin_list_maps, true },
	{ "pinned", vmpin_list_pinned, true },
};

static struct dentry *folder;
static struct pid *selected;
static DEFINE_MUTEX(selected_lock);

void vmpin_listing_printf(struct vmpin_listing *listing, const char *format, ...)
{
	size_t room = sizeof(listing->text) - listing->length;
	va_list args;

	va_start(args, format);
	listing->length += min_t(size_t, room,
				 vsnprintf(listing->text + listing->length, room, format, args));
	va_end(args);
}

void vmpin_listing_name(struct vmpin_listing *listing, const char *name, bool keep_spaces)
{
	const unsigned char *c;

	for (c = name; *c; c++) {
		if (*c < ' ' || *c > '~' || *c == '\\' || (*c == ' ' && !keep_spaces))
			vmpin_listing_printf(listing, "\\x%02x", *c);
		else if (listing->length < sizeof(listing->text))
			listing->text[listing->length++] = *c;
	}
}

int vmpin_listing_end_line(struct vmpin_listing *listing)
{
	if (listing->length == sizeof(listing->text)) {
		listing->length = listing->kept;
		return -EMSGSIZE;
	}
	listing->text[listing->length++] = '\n';
	listing->kept = listing->length;
	return 0;
}

void vmpin_listing_heading(struct vmpin_listing *listing, const char *heading)
{
	if (listing->started)
		return;
	vmpin_listing_printf(listing, "%s", heading);
	vmpin_listing_end_line(listing);
}

static int listing_release(struct inode *inode, struct file *file)
{
	struct vmpin_listing *listing = file->private_data;

	kfree(listing->buffer);
	vmpin_target_put(&listing->target);
	vmpin_reader_put(&listing->reader);
	kvfree(listing);
	return 0;
}

static int listing_open(struct inode *inode, struct file *file)
{
	struct vmpin_listing *listing = kvzalloc(sizeof(*listing), GFP_KERNEL);
	const struct entry *entry = inode->i_private;
	int err = 0;

	if (!listing)
		return -ENOMEM;
	file->private_data = listing;
	mutex_init(&listing->lock);
	vmpin_reader_get(&listing->reader);
	listing->fill = entry->fill;
	listing->outcome = -EMSGSIZE;
	listing->timeout = HZ;

	/* debugfs can be mounted for anyone, so the file's mode is not enough. */
	if (!listing->reader.sees_all) {
		err = -EACCES;
	} else if (entry->of_selected) {
		mutex_lock(&selected_lock);
		err = vmpin_target_get(&listing->target, &listing->reader, selected, -1);
		mutex_unlock(&selected_lock);
		listing->cursor = VMPIN_CURSOR(listing->target.mm, listing->timeout);
	}
	if (err)
		listing_release(inode, file);
	file->f_mode &= ~FMODE_PREAD;
	return err;
}

static ssize_t listing_read(struct file *file, char __user *to, size_t size, loff_t *position)
{
	struct vmpin_listing *listing = file->private_data;
	ssize_t result;

	if (mutex_lock_killable(&listing->lock))
		return -EINTR;
	/* A signal ends one read. Another task may share the file, and goes on from there. */
	if (listing->read == listing->kept &&
	    (listing->outcome == -EMSGSIZE || listing->outcome == -EINTR)) {
		listing->read = 0;
		listing->kept = 0;
		listing->length = 0;
		listing->outcome = listing->fill(listing);
		listing->started = true;
	}
	size = min(size, listing->kept - listing->read);
	if (listing->read == listing->kept) {
		result = listing->outcome;
	} else if (copy_to_user(to, listing->text + listing->read, size)) {
		result = -EFAULT;
	} else {
		listing->read += size;
		*position += size;
		result = size;
	}
	mutex_unlock(&listing->lock);
	return result;
}

/* head(1) and the shell's read seek back over unused bytes, so allow seeks within the buffer. */
static loff_t listing_seek(struct file *file, loff_t offset, int whence)
{
	struct vmpin_listing *listing = file->private_data;
	loff_t result = -ESPIPE;

	if (mutex_lock_killable(&listing->lock))
		return -EINTR;
	if (whence == SEEK_CUR && offset <= 0 && offset >= -(loff_t)listing->read) {
		listing->read += offset;
		file->f_pos += offset;
		result = file->f_pos;
	}
	mutex_unlock(&listing->lock);
	return result;
}

static const struct file_operations listing_operations = {
	.owner = THIS_MODULE,
	.open = listing_open,
	.read = listing_read,
	.llseek = listing_seek,
	.release = listing_release,
};

static ssize_t pid_read(struct file *file, char __user *to, size_t size, loff_t *position)
{
	char text[sizeof("4194304\n")];
	int length;

	mutex_lock(&selected_lock);
	length = scnprintf(text, sizeof(text), "%d\n", pid_vnr(selected));
	mutex_unlock(&selected_lock);
	return simple_read_from_buffer(to, size, position, text, length);
}

static ssize_t pid_write(struct file *file, const char __user *from, size_t size, loff_t *position)
{
	struct vmpin_target target = {};
	struct vmpin_reader reader;
	char text[32] = {};
	struct pid *pid;
	int nr, err;

	if (size >= sizeof(text))
		return -EINVAL;
	if (copy_from_user(text, from, size))
		return -EFAULT;
	if (kstrtoint(strim(text), 10, &nr) || nr <= 0)
		return -EINVAL;

	pid = find_get_pid(nr);
	vmpin_reader_get(&reader);
	err = vmpin_target_get(&target, &reader, pid, -1);
	vmpin_target_put(&target);
	vmpin_reader_put(&reader);
	if (!err) {
		mutex_lock(&selected_lock);
		swap(selected, pid);
		mutex_unlock(&selected_lock);
	}
	put_pid(pid);
	return err ?: size;
}

static const struct file_operations pid_operations = {
	.owner = THIS_MODULE,
	.read = pid_read,
	.write = pid_write,
};

void __init vmpin_debugfs_init(void)
{
	int i;

	folder = debugfs_create_dir("vmpin", NULL);
	debugfs_create_file("pid", 0600, folder, NULL, &pid_operations);
	for (i = 0; i < ARRAY_SIZE(entries); i++)
		debugfs_create_file(entries[i].name, 0400, folder, (void *)&entries[i],
				    &listing_operations);
}

void vmpin_debugfs_uninit(void)
{
	debugfs_remove_recursive(folder);
	put_pid(selected);
}
