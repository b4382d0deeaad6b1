// SPDX-License-Identifier: GPL-2.0-only
/* What C++ adds to structures: base classes, references and namespaces. See show.h. */
#include "show.h"

namespace ui {

enum class Color : unsigned char { Red, Green = 200 };

struct Named {
	const char *name;
};

struct Placed {
	short x, y;
};

template <typename T> struct Slot {
	bool used;
	T value;
};

class Widget : public Named, public Placed {
public:
	Widget(const char *text, Widget *above) : Named{ text }, Placed{ 3, -4 }, parent(above) {}
	virtual int area();
	void draw(const Placed &origin, int &count);

	Widget *parent;
	Color color = Color::Green;
	Slot<long> slot = { true, -99 };

private:
	int secret = 42;
};

int frames = 7;

int Widget::area()
{
	return x * y;
}

TRACED void Widget::draw(const Placed &origin, int &count)
{
	STRING(this->name);
	INTEGER(this->y);
	INTEGER(this->secret);
	INTEGER(this->color);
	INTEGER(this->slot.value);
	STRING(this->parent->name);
	INTEGER(origin.x);
	INTEGER(count);
	INTEGER(ui::frames);
	SHOW("((ui::Widget *)arg1)->x", "%d", x);
	count++;
	SHOW("count @exit", "%d", count);
}

} // namespace ui

int main()
{
	ui::Widget window("window", nullptr), button("button", &window);
	int count = 5;

	ui::frames++;
	button.draw({ 10, 20 }, count);
	return 0;
}
