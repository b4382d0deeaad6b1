// SPDX-License-Identifier: GPL-2.0-only
/*
 * Whether a small class is passed in a register or by its address depends on how it
 * can be copied. gcc's DWARF does not say, and leaves it to be worked out.
 */
namespace shop {

struct Plain { long value; void PlainCopy(const Plain &); };
struct MoveOnly { long value; MoveOnly(const MoveOnly &) = delete; MoveOnly(MoveOnly &&) = default; };
struct Assigned { long value; Assigned &operator=(Assigned &&); };
struct Owner { long value; ~Owner(); };
struct Holder { Owner owners[1]; };
struct Grid { Plain cells[2]; };

}

using nothing = void;

nothing c_alias() {}
long c_plain(shop::Plain s, long last) { return s.value + last; }
long c_move_only(shop::MoveOnly s, long last) { return s.value + last; }
long c_assigned(shop::Assigned s, long last) { return s.value + last; }
long c_holder(shop::Holder s, long last) { return s.owners[0].value + last; }
long c_grid(shop::Grid s, long last) { return s.cells[0].value + s.cells[1].value + last; }

int main()
{
}
