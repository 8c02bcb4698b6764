// SPDX-License-Identifier: GPL-2.0
#include "source/users.h"

#include <pwd.h>

#include "lib/util.h"

struct user {
	uid_t uid;
	char *name;
};

static ARRAY(struct user) users;

const char *user_name(uid_t uid)
{
	const struct passwd *account;
	struct user *user;

	array_for_each(known, &users)
		if (known->uid == uid)
			return known->name;
	account = getpwuid(uid);
	user = array_add(&users);
	*user = (struct user){ uid, account ? xstrdup(account->pw_name) : xasprintf("%u", uid) };
	return user->name;
}
