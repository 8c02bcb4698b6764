// SPDX-License-Identifier: GPL-2.0
namespace mesh {
int *volatile nowhere;

template <typename T> struct Grid {
	__attribute__((always_inline)) void store(T value)
	{
		*nowhere = value; /* store */
	}

	__attribute__((noipa)) void refine(T value)
	{
		store(value); /* refine */
	}
};
}

int main(int argc, char **)
{
	mesh::Grid<int>().refine(argc);
	return 0;
}
