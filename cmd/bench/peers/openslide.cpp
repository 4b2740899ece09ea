// Times OpenSlide on square patches of a slide: openslide-peer SLIDE THREADS SIDE X Y...
//
// The slide is opened first, and the patches' memory touched. The timed part reads
// them into it. The sum of the colour samples is a cross-check.
#include <openslide/openslide.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <ctime>
#include <string>
#include <thread>
#include <vector>

int main(int argc, char** argv) {
  if (argc < 6 || argc % 2) return fputs("usage: openslide-peer SLIDE THREADS SIDE X Y...\n", stderr), 2;
  openslide_t* slide = openslide_open(argv[1]);
  if (!slide) return fputs("OpenSlide does not know the file's format\n", stderr), 1;
  size_t side = std::stoul(argv[3]), patches = (argc - 4) / 2;
  std::vector<uint32_t> pixels(patches * side * side, 1);
  std::atomic<size_t> next{0};

  auto start = std::chrono::steady_clock::now();
  std::clock_t cpu_start = std::clock();
  std::vector<std::thread> pool;
  for (int w = std::stoi(argv[2]); w > 0; w--)
    pool.emplace_back([&] {
      for (size_t i; (i = next++) < patches;)
        openslide_read_region(slide, &pixels[i * side * side], std::stoll(argv[4 + 2 * i]), std::stoll(argv[5 + 2 * i]), 0, side, side);
    });
  for (std::thread& t : pool) t.join();
  std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;
  double cpu = 1e3 * (std::clock() - cpu_start) / CLOCKS_PER_SEC;

  if (const char* error = openslide_get_error(slide)) return fprintf(stderr, "%s\n", error), 1;
  long long sum = 0;
  for (uint32_t argb : pixels) sum += (argb >> 16 & 255) + (argb >> 8 & 255) + (argb & 255);
  printf("openslide ms=%.1f cpu_ms=%.1f sum=%lld\n", took.count(), cpu, sum);
}
