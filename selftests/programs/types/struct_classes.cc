// SPDX-License-Identifier: GPL-2.0-only
/*
 * Small structures that do not take one register for each eight bytes: a packed
 * one goes in memory, a word of padding takes no register, and a class that cannot
 * be copied or has a virtual base is returned through a hidden pointer.
 *
 * Build: g++ -g struct_classes.cc -o struct_classes
 * Run:   tracectl trace 'u:t_*(*)' -- ./struct_classes
 * Right: last=77 in all six calls.
 */
struct __attribute__((packed)) Packed { char tag; long value; };
struct alignas(16) Padded { long value; };
struct Empty {};
struct EmptyTail { long value; Empty tail; };
struct Pinned { long value; Pinned(long v) : value(v) {} Pinned(const Pinned &) = delete; };
struct Base { long value; };
struct Derived : virtual Base {};

long t_packed(Packed s, long last) { return last; }
long t_padded(Padded s, long last) { return last; }
long t_empty_tail(EmptyTail s, long last) { return last; }
Packed t_returns_packed(long last) { return { 1, last }; }
Pinned t_returns_pinned(long last) { return Pinned(last); }
Derived t_returns_derived(long last) { return Derived(); }

int main()
{
	t_packed({ 1, 2 }, 77);
	t_padded({ 1 }, 77);
	t_empty_tail({ 1, {} }, 77);
	t_returns_packed(77);
	t_returns_pinned(77);
	t_returns_derived(77);
}
