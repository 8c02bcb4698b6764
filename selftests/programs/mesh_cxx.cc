// SPDX-License-Identifier: GPL-2.0
// Reads through a null pointer, in a member of a class template.
namespace mesh {
template <typename Value> struct Grid {
	Value *volatile cells = nullptr;

	Value at(int index) const
	{
		return cells[index];
	}
};
}

int main(int argc, char **)
{
	return mesh::Grid<int>().at(argc);
}
