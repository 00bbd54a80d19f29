// Counts the delegate's OpenCL calls for gpu_cost.py, if $CL_COUNT is set. Kernels then do not run.
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

// In the order of GpuCost's fields.
enum { kDispatches, kShaders, kBytes, kCounters };
uint64_t counters[kCounters];

// cl_image_desc.
typedef struct {
  uint32_t type;
  size_t sizes[6];
  uint32_t mip_levels, samples;
  void* buffer;
} ImageDescription;

static int (*enqueue_marker)(void*, unsigned, void*, void*);
static int (*get_memory_info)(void*, unsigned, size_t, void*, size_t*);
static int (*build_program)(void*, unsigned, void*, const char*, void*, void*);
static void* (*create_buffer)(void*, uint64_t, size_t, void*, int*);
static void* (*create_image)(void*, uint64_t, void*, ImageDescription*, void*, int*);

static void* Hold(void* memory) {
  enum { kMemorySize = 0x1102 };
  size_t size = 0;
  if (memory) get_memory_info(memory, kMemorySize, sizeof size, &size, NULL);
  counters[kBytes] += size;
  return memory;
}

// The delegate waits for events, and tunes work groups by their times, so a marker stands in.
static int EnqueueKernel(void* queue, void* kernel, unsigned rank, size_t* offset, size_t* grid,
                         size_t* group, unsigned waits, void* wait_list, void* event) {
  counters[kDispatches]++;
  return enqueue_marker(queue, waits, wait_list, event);
}

// No kernel wrote the buffer, and an op on the CPU may take indices from it.
static int ReadZeros(void* queue, void* buffer, unsigned blocks, size_t offset, size_t size,
                     void* to, unsigned waits, void* wait_list, void* event) {
  memset(to, 0, size);
  return enqueue_marker(queue, waits, wait_list, event);
}

static int BuildProgram(void* program, unsigned count, void* devices, const char* options,
                        void* notify, void* data) {
  counters[kShaders]++;
  return build_program(program, count, devices, options, notify, data);
}

static void* CreateBuffer(void* context, uint64_t flags, size_t size, void* data, int* status) {
  return Hold(create_buffer(context, flags, size, data, status));
}

static void* CreateImage(void* context, uint64_t flags, void* format, ImageDescription* description,
                         void* data, int* status) {
  void* image = create_image(context, flags, format, description, data, status);
  return description->buffer ? image : Hold(image);
}

// Gives what to call in place of `real`, which is the function `name` of `library`.
void* Counted(void* library, const char* name, void* real) {
  if (!real || !getenv("CL_COUNT") || strncmp(name, "cl", 2)) return real;
  enqueue_marker = dlsym(library, "clEnqueueMarkerWithWaitList");
  get_memory_info = dlsym(library, "clGetMemObjectInfo");
  if (!strcmp(name, "clEnqueueNDRangeKernel")) return EnqueueKernel;
  if (!strcmp(name, "clEnqueueReadBuffer")) return ReadZeros;
  if (!strcmp(name, "clBuildProgram")) return build_program = real, BuildProgram;
  if (!strcmp(name, "clCreateBuffer")) return create_buffer = real, CreateBuffer;
  if (!strcmp(name, "clCreateImage")) return create_image = real, CreateImage;
  return real;
}
