// Enough of CUDA to run the kernels' plain branches on a CPU: each thread is a coroutine that
// yields wherever it would wait. This checks indexing and synchronisation, not the tensor cores.
#include <csetjmp>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <math.h>
#include <ucontext.h>
#include <utility>
#include <vector>

#define __device__
#define __global__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __fdividef(a, b) ((a) / (b))
#define __expf expf
#define __logf logf
#define __trap abort
using std::max, std::min;

struct float2 { float x, y; };
struct float4 { float x, y, z, w; };
struct uint2 { unsigned x, y; };
struct uint4 { unsigned x, y, z, w; };
struct Index { unsigned x, y; } threadIdx, blockIdx, gridDim;

float __uint_as_float(unsigned bits) { float x; memcpy(&x, &bits, 4); return x; }
unsigned __float_as_uint(float x) { unsigned bits; memcpy(&bits, &x, 4); return bits; }

struct Barrier { unsigned arrived = 0, round = 0; };
struct Warp { Barrier barrier; float values[2][32]; };
struct Block { Barrier barrier; Warp warps[8]; float4 shared[16384]; };
struct Thread { jmp_buf state; ucontext_t start; bool started, done; char stack[1 << 16]; };

Block* block;
Thread* thread;
jmp_buf scheduler;
std::function<void()> body;

void wait_at(Barrier& barrier, unsigned count) {
  const unsigned round = barrier.round;
  if (++barrier.arrived == count) barrier.arrived = 0, barrier.round++;
  do {
    if (!_setjmp(thread->state)) _longjmp(scheduler, 1);
  } while (barrier.round == round);
}
void __syncthreads() { wait_at(block->barrier, 256); }

float* share_with_warp(float value) {
  Warp& warp = block->warps[threadIdx.x / 32];
  float* values = warp.values[warp.barrier.round % 2];
  values[threadIdx.x % 32] = value;
  wait_at(warp.barrier, 32);
  return values;
}
void __syncwarp() { share_with_warp(0); }
float __shfl_sync(unsigned, float value, int lane) { return share_with_warp(value)[lane]; }
float __shfl_xor_sync(unsigned, float value, int bits) { return __shfl_sync(0, value, threadIdx.x % 32 ^ bits); }
bool __all_sync(unsigned, bool value) {
  const float* votes = share_with_warp(value);
  for (int lane = 0; lane < 32; lane++) value &= votes[lane] != 0;
  return value;
}

void enter() { body(), thread->done = true, _longjmp(scheduler, 1); }

// Runs `together` blocks at a time, with shared memory full of NaN so that stray reads show.
void run_grid(unsigned width, unsigned height, unsigned together) {
  gridDim = {width, height};
  static std::vector<Thread> threads;
  threads.resize(256 * together);
  for (unsigned first = 0; first < width * height; first += together) {
    std::vector<Block> blocks(together);
    for (Block& each : blocks) memset(each.shared, 0xff, sizeof each.shared);
    for (Thread& each : threads) each.started = each.done = false;
    for (volatile unsigned running = 1, i; running;) {
      for (running = i = 0; i < threads.size(); i++) {
        thread = &threads[i], block = &blocks[i / 256];
        threadIdx.x = i % 256, blockIdx = {(first + i / 256) % width, (first + i / 256) / width};
        if (thread->done) continue;
        running = 1;
        if (_setjmp(scheduler)) continue;
        if (thread->started) _longjmp(thread->state, 1);
        thread->started = true;
        getcontext(&thread->start);
        thread->start.uc_stack.ss_sp = thread->stack;
        thread->start.uc_stack.ss_size = sizeof thread->stack;
        makecontext(&thread->start, enter, 0);
        setcontext(&thread->start);
      }
    }
  }
}

// Each argument arrives in the low bytes of a 64-bit word.
template <class... Types, size_t... I>
void call(void (*kernel)(Types...), unsigned long long* words, std::index_sequence<I...>) {
  kernel(*reinterpret_cast<Types*>(words + I)...);
}
template <class... Types>
void launch(void (*kernel)(Types...), unsigned long long* words, unsigned* grid) {
  body = [=] { call(kernel, words, std::index_sequence_for<Types...>()); };
  run_grid(grid[0], grid[1], grid[2]);
}
