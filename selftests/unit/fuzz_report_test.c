// SPDX-License-Identifier: GPL-2.0
/* vmpin report on a sound file beside one with wrong values and damaged text. */
/* The harness has a struct of this name too. */
#define command subcommand
#include "cmd/command.h"
#undef command
#include "lib/json.h"
#include "lib/util.h"

#include "lib/fuzz.h"
#include "lib/harness.h"

#define SOUND_SUMMARY "the sound file's finding"

static const char sound_answer[] =
	"{\"schema\":1,\"host\":\"sound\",\"findings\":[{\"cause\":\"sound.cause\","
	"\"severity\":\"error\",\"summary\":\"" SOUND_SUMMARY "\"}]}\n";

/* With apostrophes for quotation marks. */
static const char seed_answer[] =
	"{'schema':1,'host':'node07','source':'module','coverage':{'complete':false,"
	"'gaps':['lost'],'notes':['a note'],'probes_off':['rdma'],'events_lost':2,'jobs_traced':['88'],"
	"'notes_by_host':[{'text':'a note','hosts':['n1','n2']}],'blind_spots':['odp']},"
	"'jobs':[{'job':'7','scheduler_job':'88','launcher':'PMI','uid':5,'ranks':[0,1,2,9],"
	"'size':12}],'endings':[{'scheduler_job':'88','uid':5,'ranks':[1],'nodes':['n1'],"
	"'status':3,'signal':null},{'signal':'SIGKILL','nodes':['n2']}],"
	"'interposers':[{'object':'/lib/a.so','pid':3,'symbols':['malloc']}],"
	"'findings':[{'cause':'fork.dontcopy','severity':'error','pid':4182,'rank':2,'uid':5,"
	"'scheduler_job':'88','node':'node07','time':'2026-12-25T08:00:00.000Z','count':2,"
	"'address':'0x1800','what':'SIGSEGV','summary':'touched','fix':'unset it','comm':'solver',"
	"'explanation':['Because.'],'evidence':{'stack':[{'function':'f','file':'a.c','line':8},"
	"{'object':'/lib/b.so','offset':'0x10','build_id':'ab'}],'hole':{'start':'0x1000',"
	"'end':'0x2000','mapping':{'path':'[heap]'},'registrations':[{'start':'0x1100',"
	"'length':256,'stack':[{'address':'0x5'}]}]}}},"
	"{'cause':'crash.fault','severity':'error','signature':'s','ranks':[0,1],'job':'7',"
	"'nodes':['n01','n02'],'fingerprints':['1f 2e 1','3d 4c 2'],'processes':2}]}";

static json_t *any_value(const json_t *old)
{
	static const char *const texts[] = {
		"", "\033]0;x\a", "a\r\xc2\x9b", "n99999999999999999999", "n0", "0xffffffffffffffff", "info",
	};
	json_t *value;
	char *text;

	switch (fuzz_below(10)) {
	case 0:
		return json_null();
	case 1:
		return fuzz_one_in(2) ? json_object() : json_array();
	case 2:
		return fuzz_one_in(2) ? json_true() : json_real(1.5);
	case 3:
		return json_pack("[o]", json_deep_copy(old));
	case 4:
	case 5:
		return json_string(fuzz_pick(texts));
	default:
		if (!json_is_string(old))
			return json_integer((json_int_t)fuzz_number());
		text = fuzz_mutate_string(json_string_value(old));
		value = json_text(text);
		free(text);
		return value;
	}
}

static void spoil(json_t *value, uint64_t rarity)
{
	const char *key;
	json_t *inner;
	size_t i;

	if (json_is_string(value) && fuzz_one_in(1 + rarity / 8))
		json_string_set(value, scratch("%s\033[2J", json_string_value(value)));
	json_array_foreach(value, i, inner) {
		spoil(inner, rarity);
		if (fuzz_one_in(rarity))
			json_array_set_new(value, i, any_value(inner));
	}
	json_object_foreach(value, key, inner) {
		spoil(inner, rarity);
		if (fuzz_one_in(rarity))
			json_object_set_new(value, key, any_value(inner));
	}
}

static void print_spoilt_answer(FILE *to)
{
	static const char *const prefixes[] = { "", "", "node07: ", " 3: " };
	const char *prefix = fuzz_pick(prefixes), *ending = fuzz_one_in(4) ? "\r\n" : "\n";
	char *text = xstrdup(seed_answer), *rest;
	json_t *answer;

	for (char *at = strchr(text, '\''); at; at = strchr(at, '\''))
		*at = '"';
	answer = json_loads(text, 0, NULL);
	must(answer);
	free(text);
	spoil(answer, 5 + fuzz_below(60));
	text = json_dumps(answer, fuzz_one_in(3) ? JSON_INDENT(2) : JSON_COMPACT);
	for (rest = text; rest;)
		fprintf(to, "%s%s%s", prefix, strsep(&rest, "\n"), ending);
	free(text);
	json_decref(answer);
}

static int file_of(const char *data, size_t size)
{
	int fd = memfd_create("answers", 0);

	must(fd >= 0 && write(fd, data, size) == size);
	return fd;
}

static int spoilt_file(void)
{
	struct fuzz_input input;
	FILE *to = open_memstream(&input.data, &input.size);
	char *whole;
	int fd;

	for (uint64_t count = 1 + fuzz_below(3); count; count--)
		print_spoilt_answer(to);
	fclose(to);
	if (fuzz_one_in(2)) {
		whole = input.data;
		input = fuzz_mutate(whole, input.size);
		free(whole);
	}
	fd = file_of(input.data, input.size);
	free(input.data);
	return fd;
}

/* Returns what it printed on stdout. */
static char *report(int first, int second, bool json)
{
	char *one = xasprintf("/dev/fd/%d", first), *other = xasprintf("/dev/fd/%d", second);
	const struct options options = {
		.json = json, .verbose = fuzz_one_in(2), .fail_on = SEVERITY_WARNING,
		.arguments = (char *[]){ one, other, NULL }, .count = 2,
	};
	FILE *real_stdout = stdout, *real_stderr = stderr;
	size_t out_size, err_size;
	char *out, *err;
	int status;

	stdout = open_memstream(&out, &out_size);
	stderr = open_memstream(&err, &err_size);
	status = command_report.run(&options);
	fclose(stdout);
	fclose(stderr);
	stdout = real_stdout;
	stderr = real_stderr;

	must(status == EXIT_FOUND && strstr(out, SOUND_SUMMARY));
	if (!fuzz_is_plain_text(err, err_size) || (!json && !fuzz_is_plain_text(out, out_size)))
		fail("not plain text: %s%s", out, err);
	free(err);
	free(one);
	free(other);
	return out;
}

static void report_round(void)
{
	int spoilt = spoilt_file(), sound = file_of(sound_answer, strlen(sound_answer)), saved;
	char *text = report(spoilt, sound, true);
	json_t *merged = json_loads(text, 0, NULL);

	must(merged);
	saved = file_of(text, strlen(text));
	free(report(spoilt, sound, false));
	/* A report is itself a saved answer. */
	free(report(spoilt, saved, false));

	json_decref(merged);
	free(text);
	close(saved);
	close(sound);
	close(spoilt);
	scratch_release();
}

TEST(a_spoilt_file_hides_nothing_of_another)
{
	EXPECT_EQ(0, fuzz_failures(report_round, 250));
}

TEST_HARNESS_MAIN
