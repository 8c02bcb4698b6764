/* SPDX-License-Identifier: GPL-2.0 */
/* Builds a subject, runs it to its fatal signal, and captures from it what the module would. */
#ifndef SELFTESTS_SYMBOLS_CAPTURE_H
#define SELFTESTS_SYMBOLS_CAPTURE_H

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "lib/arena.h"
#include "symbols/symbols.h"

#include "lib/test.h"

#define WINDOW		(128 << 10)
#define USER32_CS	0x23

#define REQUIRE_SOURCE() REQUIRE(getenv("VMPIN_SOURCE"), "compiles its subjects from the checkout")

/* In the case's own folder, where $S is the folder of the subjects. */
#define shell(...) shell_text(text_of(__VA_ARGS__))

struct subject {
	pid_t pid;
	struct image image;
	struct site site;
	struct mappings all;
};

static inline char *source_path(const char *name)
{
	return text_of("%s/selftests/unit/symbols/%s", getenv("VMPIN_SOURCE"), name);
}

static inline char *shell_text(const char *script)
{
	struct command *run;

	must(!setenv("S", source_path(""), 1) && !chdir(scratch_path("")));
	run = run_command("sh", "-ec", script);
	if (run->status)
		fail("%s: %s", script, run->err);
	return run->out;
}

static inline void build_subject(const char *flags)
{
	shell("gcc -O2 -g -fomit-frame-pointer %s -o subject \"$S/subject.c\"", flags);
}

static inline void build_plugin(const char *flags)
{
	shell("gcc -O2 -g -fPIC -shared %s -o plugin.so \"$S/plugin.c\"", flags);
}

static inline unsigned int line_of(const char *source, const char *mark)
{
	return atoi(shell("grep -nF '/* %s */' \"$S/%s\"", mark, source));
}

/* An address that the subject printed. */
static inline uint64_t told(const char *name)
{
	return strtoull(shell("sed -n 's/^%s=//p' output", name), NULL, 16);
}

static inline void add_file_details(struct mapping *mapping)
{
	const char *hex = shell("readelf -n '%s' | sed -n 's/.*Build ID: //p'", mapping->name);
	uint8_t *id = arena_alloc(VMPIN_MAX_BUILD_ID);
	struct stat status;
	size_t size = 0;

	must(!stat(mapping->name, &status));
	mapping->file_size = known(status.st_size);
	mapping->file_mtime = known(status.st_mtime);
	while (sscanf(hex + 2 * size, "%2hhx", &id[size]) == 1)
		size++;
	mapping->build_id = (struct blob){ id, size };
}

static inline uint64_t start_time_of(pid_t pid)
{
	const char *ticks = shell("cut -d' ' -f22 /proc/%d/stat", pid);

	return atoll(ticks) * (NSEC_PER_SEC / sysconf(_SC_CLK_TCK));
}

static inline void capture_image(struct subject *subject)
{
	char *maps = file_read(text_of("/proc/%d/maps", subject->pid));

	subject->image.pid = subject->pid;
	subject->image.uid = geteuid();
	subject->image.start_time = start_time_of(subject->pid);
	for (char *line = strtok(maps, "\n"); line; line = strtok(NULL, "\n")) {
		struct mapping *mapping = arena_add(&subject->all);
		unsigned int major, minor;
		char rights[5];
		int name;

		must(sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n",
			    &mapping->start, &mapping->end, rights, &mapping->offset, &major,
			    &minor, &mapping->inode, &name) == 7);
		mapping->name = line + name;
		mapping->device = makedev(major, minor);
		if (rights[2] != 'x' || (!mapping->inode && strcmp(mapping->name, "[vdso]")))
			continue;
		if (mapping->inode)
			add_file_details(mapping);
		*arena_add(&subject->image.code) = *mapping;
	}
}

static inline uint64_t filtered(const struct subject *subject, const struct mapping *stack,
				uint64_t value)
{
	bool in_stack = value >= min64(subject->site.sp, stack->start) && value < stack->end;

	return in_stack || mappings_find(&subject->image.code, value) ? value : 0;
}

static inline void capture_words(struct subject *subject, const struct mapping *stack)
{
	int memory = open(text_of("/proc/%d/mem", subject->pid), O_RDONLY);
	struct site *site = &subject->site;
	unsigned int size = site->machine == EM_386 ? 4 : 8;
	ARRAY(struct vmpin_stack_word) words = { 0 };

	for (uint32_t offset = 0; offset < WINDOW && site->sp + offset < stack->end; offset += size) {
		uint64_t word = 0;

		if (pread(memory, &word, size, site->sp + offset) == size &&
		    filtered(subject, stack, word))
			*arena_add(&words) = (struct vmpin_stack_word){ offset, word, word >> 32 };
	}
	site->words = (struct blob){ words.items, words.count * sizeof(*words.items) };
	close(memory);
}

static inline void capture_site(struct subject *subject, const struct user_regs_struct *r)
{
	const uint64_t wide[] = { r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi, r->rbp, r->rsp,
				  r->r8, r->r9, r->r10, r->r11, r->r12, r->r13, r->r14, r->r15,
				  r->rip };
	const uint64_t narrow[] = { r->rax, r->rcx, r->rdx, r->rbx, r->rsp, r->rbp, r->rsi, r->rdi,
				    r->rip };
	bool is_32 = r->cs == USER32_CS;
	size_t size = is_32 ? sizeof(narrow) : sizeof(wide);
	uint64_t *regs = arena_memdup(is_32 ? narrow : wide, size);
	const struct mapping *stack = subject->all.items;

	subject->site = (struct site){
		.image = &subject->image,
		.machine = is_32 ? EM_386 : EM_X86_64,
		.ip = r->rip,
		.sp = r->rsp,
		.regs = { regs, size },
	};
	/* After an overflow, sp is below its stack. */
	while (stack->end <= r->rsp)
		stack++;
	for (size_t i = 0; i < size / sizeof(*regs); i++)
		regs[i] = filtered(subject, stack, regs[i]);
	capture_words(subject, stack);
}

static inline _Noreturn void become_subject(const char *how)
{
	const struct rlimit small_stack = { 1 << 20, 1 << 20 };

	must(freopen("output", "w", stdout) && freopen("errors", "w", stderr));
	must(!setrlimit(RLIMIT_STACK, &small_stack) && !ptrace(PTRACE_TRACEME, 0, 0, 0));
	if (strstr(how, "preload"))
		setenv("LD_PRELOAD", "./first.so ./plugin.so", 1);
	execl("subject", "subject", how, "./plugin.so", NULL);
	fail("cannot run the subject");
}

/* Leaves ./subject stopped where it would have died. */
static inline struct subject *capture_alive(const char *how)
{
	struct subject *subject = arena_alloc(sizeof(*subject));
	int fatal = strstr(how, "handled") || strstr(how, "heap") ? SIGABRT : SIGSEGV;
	struct user_regs_struct regs;
	pid_t thread;
	int status;

	subject->pid = fork();
	if (!subject->pid)
		become_subject(how);
	while ((thread = waitpid(-1, &status, __WALL)) > 0 && WSTOPSIG(status) != fatal) {
		must(WIFSTOPPED(status));
		ptrace(PTRACE_SETOPTIONS, thread, 0, PTRACE_O_TRACECLONE | PTRACE_O_EXITKILL);
		ptrace(PTRACE_CONT, thread, 0, WSTOPSIG(status) == SIGSEGV ? SIGSEGV : 0);
	}
	must(!ptrace(PTRACE_GETREGS, thread, 0, &regs));
	capture_image(subject);
	capture_site(subject, &regs);
	return subject;
}

static inline struct subject *capture(const char *how)
{
	struct subject *subject = capture_alive(how);

	must(!kill(subject->pid, SIGKILL));
	while (waitpid(-1, NULL, __WALL) != subject->pid)
		;
	return subject;
}

static inline struct mapping *code_of(struct subject *subject, const char *name)
{
	array_for_each(mapping, &subject->image.code)
		if (!strcmp(base_name(mapping->name), name))
			return mapping;
	fail("%s is not mapped", name);
}

static inline const struct stack *unwind(struct subject *subject)
{
	subject->site.stack = (struct stack){ 0 };
	symbols_unwind(&subject->site);
	symbols_resolve();
	return &subject->site.stack;
}

static inline struct frame describe(const struct subject *subject, uint64_t address)
{
	struct frame frame = { .address = address };

	symbols_describe(&subject->image, &frame);
	symbols_resolve();
	return frame;
}

/* " f < g ^h ? .": "<" follows an inlined function, "^" marks an interrupted one, "." the end. */
static inline const char *outline(const struct stack *stack)
{
	const char *text = "";

	array_for_each(frame, stack)
		text = scratch("%s %s%s%s", text, frame->interrupted ? "^" : "",
			       frame->function ?: "?", frame->inlined ? " <" : "");
	return scratch("%s%s", text, stack->complete ? " ." : "");
}

#define EXPECT_OUTLINE(stack, pattern) do {				\
	const char *_outline = outline(stack);				\
									\
	ASSERT_EQ(0, fnmatch(pattern, _outline, 0))			\
		TH_LOG("the stack is:%.2000s", _outline);		\
} while (0)

#endif
