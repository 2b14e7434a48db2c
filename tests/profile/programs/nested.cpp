// Spends three parts of its time in heavy() and one in light(), on two threads and in a child.
#include <sys/wait.h>
#include <unistd.h>

#include <ctime>
#include <thread>

namespace work {

double thread_seconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

template <int parts>
[[gnu::noinline]] void heavy() {
  for (const double end = thread_seconds() + 0.15 * parts; thread_seconds() < end;)
    for (volatile int step = 0; step < 1'000'000; step = step + 1)
      continue;
}

[[gnu::noinline]] void light() {
  for (const double end = thread_seconds() + 0.15; thread_seconds() < end;)
    for (volatile int step = 0; step < 1'000'000; step = step + 1)
      continue;
}

[[gnu::noinline]] void outer() {
  heavy<3>();
  light();
  thread_seconds();
}

}  // namespace work

int main() {
  if (fork() == 0) {
    work::outer();
    return 0;
  }
  std::thread other(work::outer);
  work::outer();
  other.join();
  wait(nullptr);
}
