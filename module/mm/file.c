// SPDX-License-Identifier: GPL-2.0
/* Name and identify mapped files from cached data, without sleeping or asking a file system. */
#include <linux/elf.h>
#include <linux/pagemap.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "compat/mm.h"
#include "mm/file.h"

#define BUFFER_SIZE	SZ_4K
#define GNU_BUILD_ID	3
/* Linkers put the build id early, and a probe has no time for thousands of crafted notes. */
#define MAX_HEADERS	24
#define MAX_NOTES	8
#define FILE_COST	1000
#define PATH_BYTE_COST	10
#define FOLDER_COST	120

struct vmpin_file_buffer {
	/* The path of the last description is cached, as neighbouring VMAs often map one file. */
	struct path of;
	bool of_code;
	bool details;
	struct vmpin_budget *budget;
	u64 description[];
};

#define NAME_SPACE (BUFFER_SIZE - sizeof(struct vmpin_file_buffer) - sizeof(struct vmpin_file))

struct vmpin_file_buffer *vmpin_file_buffer_alloc(bool details, struct vmpin_budget *budget)
{
	gfp_t gfp = budget ? GFP_ATOMIC : GFP_KERNEL_ACCOUNT;
	struct vmpin_file_buffer *buffer = kmalloc(BUFFER_SIZE, gfp | __GFP_NOWARN);

	if (buffer) {
		buffer->of = (struct path){};
		buffer->details = details;
		buffer->budget = budget;
	}
	return buffer;
}

/*
 * The page can be written meanwhile, so copy each field out once before checking it. The copy may
 * fault, because some file systems take their pages out of the kernel's direct map.
 */
static bool fetch(void *to, const void *page, u64 offset, size_t size)
{
	return offset <= PAGE_SIZE - size && !copy_from_kernel_nofault(to, page + offset, size);
}

static void find_build_id(struct vmpin_file *file, const void *page, u64 at, u64 size)
{
	u64 end = at + min_t(u64, size, PAGE_SIZE);
	struct {
		Elf32_Nhdr header;
		char name[4];
	} note;
	int left = MAX_NOTES;

	while (left-- && at < end && fetch(&note, page, at, sizeof(note))) {
		u32 length = note.header.n_descsz;

		at += sizeof(note.header) + ALIGN((u64)note.header.n_namesz, 4);
		if (note.header.n_type == GNU_BUILD_ID && note.header.n_namesz == 4 &&
		    !memcmp(note.name, "GNU", 4) && length <= sizeof(file->build_id) &&
		    fetch(file->build_id, page, at, length)) {
			file->build_id_size = length;
			return;
		}
		at += ALIGN((u64)length, 4);
	}
}

static void parse_elf(struct vmpin_file *file, const void *page)
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} elf;
	Elf32_Phdr narrow;
	Elf64_Phdr wide;
	unsigned int i;

	if (!fetch(&elf, page, 0, sizeof(elf)) || memcmp(elf.wide.e_ident, ELFMAG, SELFMAG))
		return;

	if (elf.wide.e_ident[EI_CLASS] == ELFCLASS64) {
		for (i = 0; i < elf.wide.e_phnum && i < MAX_HEADERS && !file->build_id_size &&
		     fetch(&wide, page, elf.wide.e_phoff + i * sizeof(wide), sizeof(wide)); i++)
			if (wide.p_type == PT_NOTE)
				find_build_id(file, page, wide.p_offset, wide.p_filesz);
		return;
	}
	for (i = 0; i < elf.narrow.e_phnum && i < MAX_HEADERS && !file->build_id_size &&
	     fetch(&narrow, page, elf.narrow.e_phoff + i * sizeof(narrow), sizeof(narrow)); i++)
		if (narrow.p_type == PT_NOTE)
			find_build_id(file, page, narrow.p_offset, narrow.p_filesz);
}

static void read_build_id(struct vmpin_file *file, struct address_space *mapping)
{
	struct page *page = find_get_page(mapping, 0);

	if (!page)
		return;
	if (PageUptodate(page) && !PageHWPoison(page))
		parse_elf(file, page_address(page));
	put_page(page);
}

static long cost_of_naming(const char *name)
{
	long cost = FILE_COST;

	if (IS_ERR(name))
		return NAME_SPACE * (PATH_BYTE_COST + FOLDER_COST / 2);
	for (; *name; name++)
		cost += PATH_BYTE_COST + (*name == '/') * FOLDER_COST;
	return cost;
}

static void describe_file(struct vmpin_file *file, const struct vm_area_struct *vma,
			  const struct vmpin_file_buffer *buffer)
{
	const struct path *path = vmpin_mapped_path(vma);
	const struct inode *seen = d_inode(path->dentry);
	struct inode *inode = file_inode(vma->vm_file);
	u64 began = buffer->budget ? local_clock() : 0;
	const char *name = d_path(path, file->name, NAME_SPACE);

	/* Mounts that are stacked on one folder take time, but do not show in the name. */
	if (buffer->budget)
		vmpin_budget_spend_timed(buffer->budget, cost_of_naming(name), began);
	if (IS_ERR(name))
		name = "(name too long)";
	memmove(file->name, name, strlen(name) + 1);
	file->inode = seen->i_ino;
	file->device = new_encode_dev(seen->i_sb->s_dev);
	file->fs_magic = inode->i_sb->s_magic;
	file->mode = inode->i_mode & S_IFMT;
	if (!buffer->details || !S_ISREG(inode->i_mode))
		return;

	file->has_details = true;
	file->size = i_size_read(inode);
	file->mtime = inode_get_mtime(inode).tv_sec;
	if (buffer->of_code)
		read_build_id(file, vma->vm_file->f_mapping);
}

static const char *special_name(struct vm_area_struct *vma)
{
	const struct mm_struct *mm = vma->vm_mm;

	/* The kernel frees this mapping's name before it ends the address space. */
	if (vma->vm_ops && (vma->vm_flags & (VM_IO | VM_EXEC)) == (VM_IO | VM_EXEC))
		return "[uprobes]";
	if (vma->vm_ops && vma->vm_ops->name)
		return vma->vm_ops->name(vma);
	if (vma->vm_start < mm->brk && vma->vm_end > mm->start_brk)
		return "[heap]";
	if (vma->vm_start <= mm->start_stack && vma->vm_end >= mm->start_stack)
		return "[stack]";
	return NULL;
}

bool vmpin_file_has_name(struct vm_area_struct *vma)
{
	return vma->vm_file || special_name(vma);
}

bool vmpin_file_is_behind(const struct vmpin_file *file, const struct vm_area_struct *vma)
{
	const struct inode *inode = vma->vm_file ? d_inode(vmpin_mapped_path(vma)->dentry) : NULL;

	if (!inode)
		return !file || !file->device;
	return file && file->inode == inode->i_ino &&
	       file->device == new_encode_dev(inode->i_sb->s_dev);
}

const struct vmpin_file *vmpin_file_describe(struct vm_area_struct *vma,
					     struct vmpin_file_buffer *buffer)
{
	struct file *mapped = vma->vm_file;
	const char *name = mapped ? NULL : special_name(vma);
	struct vmpin_file *file;
	bool code;

	if (!buffer || (!mapped && !name))
		return NULL;
	file = (struct vmpin_file *)buffer->description;
	code = buffer->details && (vma->vm_flags & VM_EXEC);
	/* The cached path holds no reference and may have been reused, so compare the inode too. */
	if (mapped && path_equal(&buffer->of, vmpin_mapped_path(vma)) && buffer->of_code == code &&
	    vmpin_file_is_behind(file, vma))
		return file;

	memset(file, 0, sizeof(*file));
	buffer->of = mapped ? *vmpin_mapped_path(vma) : (struct path){};
	buffer->of_code = code;
	if (mapped)
		describe_file(file, vma, buffer);
	else
		snprintf(file->name, NAME_SPACE, "%s", name);
	return file;
}
