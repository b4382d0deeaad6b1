// SPDX-License-Identifier: GPL-2.0-only
/*
 * Results of every width, and parameters that are passed in unusual ways.
 *
 * Run:   tracectl trace 'u:r_*' -- ./results
 * Right: r_int = -2, r_unsigned = 4294967294, r_char = -2, r_bool = 1, r_long = -2,
 *        r_pointer = -1; r_void has no result, and the others are null with a note.
 *
 * Given the path of a missing file, it also makes a kernel function fail.
 */
#include <stdbool.h>
#include <unistd.h>

#ifdef __clang__
#define KEPT __attribute__((noinline))
#else
#define KEPT __attribute__((noipa))
#endif

struct extended { long double value; };
struct bits { int low : 3; };
struct array { int values[3]; };
union crowded { char a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q; };
enum level { LOW = -1, HIGH };

/* The compiler keeps such a store, although nothing reads it. */
#define USE(value) __atomic_store_n(&sink, (long)(value), __ATOMIC_RELAXED)

long sink;

KEPT int r_int(long x) { return x; }
KEPT unsigned int r_unsigned(long x) { return x; }
KEPT signed char r_char(long x) { return x; }
KEPT bool r_bool(long x) { return x; }
KEPT long r_long(long x) { return x; }
KEPT enum level r_enum(long x) { return x; }
KEPT void *r_pointer(long x) { return (void *)(x + 1); }
KEPT void r_void(long x) { USE(x); }
KEPT double r_double(long x) { return x / 4.0; }
KEPT long double r_extended(long x) { return x; }
KEPT __int128 r_wide(long x) { return x; }

KEPT long p_extended(long double x, long last) { return x + last; }
KEPT struct extended p_boxed(long last) { return (struct extended){ last }; }
KEPT long p_bits(struct bits x, long last) { return x.low + last; }
KEPT long p_array(struct array x, long last) { return x.values[0] + x.values[2] + last; }
KEPT long p_crowded(union crowded x, long last) { return x.q + last; }
KEPT long p_variadic(long first, ...) { return first; }
KEPT __attribute__((ms_abi)) long p_windows(long first, long last) { return first - last; }

KEPT long p_swapped(long first, long last)
{
	long kept = first;

	first = last;
	last = kept;
	USE(first);
	USE(last);
	return 0;
}

/* gcc makes a clone of this, which takes neither @unused nor @factor. */
static __attribute__((noinline)) long p_cloned(long unused, long value, long factor)
{
	USE(value);
	return value * factor;
}

/* Neither compiler returns this result. The next one is used, by way of a tail call. */
static __attribute__((noinline)) int d_dropped(int x) { USE(x); return x * 3; }
static __attribute__((noinline)) int d_passed_on(int x, int unused) { USE(x); return x * 5; }
KEPT int d_caller(int x) { return d_passed_on(x + 1, x); }

int main(int argc, char **argv)
{
	long x = -1 - argc;

	USE(r_int(x) + r_unsigned(x) + r_char(x) + r_bool(x) + r_long(x) + r_enum(x + 1));
	USE((long)r_pointer(x) + r_double(x) + r_extended(x) + r_wide(x));
	r_void(x);
	USE(p_extended(x, 77) + p_boxed(77).value + p_variadic(1, 2));
	USE(p_bits((struct bits){ 1 }, 77) + p_array((struct array){ { 1, 2, 3 } }, 77));
	USE(p_crowded((union crowded){ 1 }, 77) + p_windows(1, 77) + p_swapped(1, 77));
	USE(p_cloned(x, argc + 20, 3));
	d_dropped(argc);
	USE(d_caller(argc));
	return argc > 1 && !access(argv[1], F_OK);
}
