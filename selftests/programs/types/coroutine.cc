// SPDX-License-Identifier: GPL-2.0-only
/*
 * serve is called once. Its body is in serve.resume (clang) or serve.actor (gcc),
 * and serve.destroy frees its frame; both take the frame, not n.
 *
 * Build: clang++ -std=c++20 -O2 -g coroutine.cc -o coroutine
 * Run:   tracectl trace 'u:serve(*)' -- ./coroutine
 * Right: one serve(n=2); the other parts under their own names, or left out.
 */
#include <coroutine>

struct Task {
	struct promise_type {
		Task get_return_object()
		{
			return { std::coroutine_handle<promise_type>::from_promise(*this) };
		}
		std::suspend_always initial_suspend() { return {}; }
		std::suspend_always final_suspend() noexcept { return {}; }
		void return_void() {}
		void unhandled_exception() {}
	};
	std::coroutine_handle<promise_type> handle;
};

volatile int sink;

__attribute__((noinline)) Task serve(int n)
{
	for (int i = 0; i < n; i++) {
		sink = i;
		co_await std::suspend_always{};
	}
}

int main()
{
	Task task = serve(2);

	while (!task.handle.done())
		task.handle.resume();
	task.handle.destroy();
}
