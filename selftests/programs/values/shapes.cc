// SPDX-License-Identifier: GPL-2.0-only
// Members of base classes, references, namespaces and templates in C++; see saw.h.
#include "saw.h"

#define KEEP __attribute__((noinline))

namespace geo {
int made = 12;

struct Named { int id = 7, tag = 1; };
struct Sized { long width = 30; int tag = 2; virtual ~Sized() {} };
struct Shared { int count = 3; };

struct Box : Named, Sized, virtual Shared {
	static int boxes;
	int id = 8;

	// base: u:geo::Box::grow(a=this->width, b=this->id)
	// reference: u:geo::Box::grow(a=other.id, b=by)
	// hidden: u:geo::Box::grow(a=this->Named.id, b=this->Sized.tag)
	// scoped: u:geo::Box::grow(a=made, b=boxes)
	KEEP void grow(const Named &other, int by)
	{
		saw("base", width, id);
		saw("reference", other.id, by);
		saw("hidden", Named::id, Sized::tag);
		saw("scoped", made, boxes);
		width += by;
	}
};

int Box::boxes = 21;

template <typename T> KEEP T twice(T value)
{
	T sum = value + value;

	saw("template", value, sum);	// template: line:@(value, sum)
	return sum + value;
}
}

int made = -1;
volatile int seed = 5;

int main()
{
	geo::Box box;

	box.grow(box, seed);
	return geo::twice<int>(seed) + geo::twice<long>(seed + 1) != 33;
}
